"""The root of Rosenbrock's function, with a Jacobian."""

import minpack
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def rosenbrock(n: int, x: Array, f: Array, jacobian: Array, rows: int, flag: int) -> None:
    if flag == 1:
        f[:] = 10 * (x[1] - x[0] ** 2), 1 - x[0]
    else:
        jacobian[:] = [[-20 * x[0], 10], [-1, 0]]


x, info = np.array([-1.2, 1]), np.zeros(1, np.int32)
minpack.hybrj1(rosenbrock, 2, x, np.zeros(2), np.zeros((2, 2)), 2, 1e-10, info, np.zeros(100), 100)
assert info == 1 and np.allclose(x, 1)
