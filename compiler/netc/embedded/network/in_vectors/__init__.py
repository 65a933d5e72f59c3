"""The Numba target: compiles the passes generated for one network into whole loops, and runs them."""
