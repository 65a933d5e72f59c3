"""Assembles a `Network` from its statements."""
