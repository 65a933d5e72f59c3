"""The recursions as vector kernels, each specialised to a semiring and a layout of the edges."""
