"""The .net language: text in, checked models out."""
