"""Text to a `tree`: `scanner` cuts words, `reader` feeds them to `grammar.lark`, `builder` makes nodes."""
