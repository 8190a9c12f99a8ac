"""One file for each check of the verdict, and what they share."""
