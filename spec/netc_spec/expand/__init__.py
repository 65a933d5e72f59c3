"""Runs a file at compile time. Constants fold, loops unroll, and blocks expand into graph nodes.

`names` checks what needs no values. `body` declares a scope's statements, `definitions` computes each
name when it is first needed, and `evaluator` gives an expression's value, of one of the kinds in `values`.
"""
