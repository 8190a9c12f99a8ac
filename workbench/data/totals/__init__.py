"""Refuse a file's rows of statistics, which would pass for observations."""
