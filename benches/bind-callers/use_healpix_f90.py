"""A map of 1 everywhere has one harmonic, the root of 4 pi."""

import numpy as np
from healpix_f90 import alm_tools, pix_tools, statistics

nside, degree = 16, 8
sky = np.ones(pix_tools.nside2npix(nside))
harmonics = alm_tools.map2alm(nside, degree, degree, sky)
assert harmonics.shape == (1, degree + 1, degree + 1)
assert np.isclose(harmonics[0, 0, 0], np.sqrt(4 * np.pi)) and np.abs(harmonics[0, 1:]).max() < 0.01

assert pix_tools.ring2nest(2, 13) == 0
assert statistics.median(np.array([5.0, 100, 1, 100, 3])[::2]) == 3
assert statistics.compute_statistics(np.arange(48, dtype=np.float32)).average == 23.5
