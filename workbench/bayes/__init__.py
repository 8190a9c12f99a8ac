"""The PyMC side: textbook model, fast model, MAP and sampling."""
