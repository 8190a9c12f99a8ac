"""Timings beside the peers, and the error rates of the verdict. Run `python -m benchmarks`."""
