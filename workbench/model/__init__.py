"""What the user states: spec, bases, formulas and priors."""
