"""Networks of single neurons.

`wiring` reads the edges, `graph` decides which neurons can be computed together, and `lowering` makes
their nodes from `activations` and `sums`. However many neurons there are, the nodes are few.
"""
