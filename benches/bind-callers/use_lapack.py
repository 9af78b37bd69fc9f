"""LAPACK's answers beside NumPy's."""

import lapack
import numpy as np

n = 40
a = np.random.default_rng(1).normal(size=(n, n))
b = np.arange(n, dtype=np.float64)
info = np.full(1, -1, np.int32)
work = np.zeros(10 * n)

x = b.copy()
lapack.dgesv(n, 1, a.copy(), n, np.zeros(n, np.int32), x, n, info)
assert info == 0 and np.allclose(a @ x, b)

values, unused = np.zeros(n), np.zeros((1, 1))
lapack.dgesvd("N", "N", n, n, a.copy(), n, values, unused, 1, unused, 1, work, work.size, info)
assert info == 0 and np.allclose(values, np.linalg.svd(a, compute_uv=False))

count, flags = np.zeros(1, np.int32), np.zeros(n, bool)
lapack.dgees(
    "N", "S", lambda real, _: real < 0, n, a.copy(), n, count, values, x, unused, 1, work, work.size, flags, info
)
assert info == 0 and count == (np.linalg.eigvals(a).real < 0).sum()

z = np.array([1 + 2j, 3 - 1j])
assert lapack.zdotu(2, z, 1, z, 1) == 5 - 2j
assert lapack.dlamch("E") == 2.0**-53 == lapack.la_constants.dulp / 2
assert lapack.chla_transtype(112) == "T"
