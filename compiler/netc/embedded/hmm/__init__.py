"""Hidden Markov models.

A model's emissions turn observations into *evidence*: a log-score for each step and state. The `Trellis`
cuts the steps into blocks and takes each through one target's recursions, in one of three semirings.

The forward recursion gives each step's `filtered` row, and from it the `predicted` row of the next step.
The backward recursion hands each state's posterior back along the edges into it, in proportion to what
they brought. It sees only plain probabilities, so each block is free to use a semiring of its own.
"""
