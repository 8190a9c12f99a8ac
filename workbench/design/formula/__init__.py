"""The encoder that a formula gives, and what it learns from the rows."""
