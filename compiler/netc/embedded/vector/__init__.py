"""Explicit SIMD for Numba.

A kernel is a plain Python function in index notation. When Numba compiles it, it runs once on symbolic
values, and each operation emits LLVM vector instructions:

    @compiled
    def dense(y, x, weight, count):
        for n, j in tiles(rows=count, lanes=64):
            total = sum_of(x[20 * n + i] * weight[64 * i + j] for i in loop(20))
            y[64 * n + j] = np.maximum(total, 0)

`n` and `j` stand for a block of rows and of lanes that fills this machine's registers, so `total` is a whole
tile of results. `loop`, `when` and `Variable` act at run time; Python's own `range` and `if` act while
tracing, and so unroll and specialise. Numba never has to infer a kernel's types, which is most of JIT time.
"""
