"""Text to a syntax tree: `scanner` cuts words, `reader` feeds them to `grammar.lark`, `builder` makes `tree`."""
