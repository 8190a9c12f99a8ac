"""What the user states, and what follows from it without any data."""
