"""The graph that a network becomes: `primitives` lists the operations, `node` links them, `build` checks them."""
