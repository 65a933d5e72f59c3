"""Assembles an `Hmm` from its statements."""
