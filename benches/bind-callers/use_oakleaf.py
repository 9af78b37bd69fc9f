"""The robust mean of Oakleaf's manual, and the line that its tests fit."""

import numpy as np
from oakleaf import oakleaf

found = oakleaf.rmean([1, 2, 3, 4, 5], 0.0)
assert np.allclose((found.mean, found.stderr, found.stdsig), (3.0001622773505234, 0.6888521248830064, 1.5403201776835767), 1e-12)

x = [3, 4, 6, 6, 6, 7, 8, 9, 11, 11, 12, 12, 14, 16]
y = [24.82, 23.26, 14.77, 19.06, 14.79, 17.66, 11.83, 14.82, 5.16, 11.12, 8.04, 2.72, 0.74, 1.21]
line = oakleaf.rline(x, y, 0.0, 0.0)
assert line.reliable and abs(line.a - 29.3) < 0.1 and abs(line.b + 1.9) < 0.1
