"""Code that the linker copies into generated modules, one top-level definition at a time, by need.

These files import only NumPy, Numba, the standard library and each other (`from netc.embedded.x import y`).
They share one namespace once copied, so each top-level name is defined in only one of them.
"""
