"""Code that tests share."""

TARGETS = ["numpy", "numba"]
