"""The checks, the verdict, and the calls that bring both sides together."""
