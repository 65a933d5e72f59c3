"""The graph of a network: `primitives` lists the operations, `node` links them, `build` makes them."""
