"""A compiler for neural networks and hidden Markov models."""
