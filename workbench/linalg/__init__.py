"""Blocks of rows, reduced to factors and sums."""
