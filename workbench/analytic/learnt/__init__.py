"""A learnt scale: the last weights are N(0, τ²), and the others are flat."""
