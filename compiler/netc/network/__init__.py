"""From a network to a class: `programs` are its graphs, a target prints them, `definition` does the rest."""

from netc.network.definition import generate

__all__ = ["generate"]
