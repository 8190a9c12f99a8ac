"""The calls that run the checks, and their results."""
