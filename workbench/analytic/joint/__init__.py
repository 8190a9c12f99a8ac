"""The exact posterior of a user's own model, from its density and gradient alone."""
