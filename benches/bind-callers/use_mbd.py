"""The energy and the gradients of an argon dimer, whose values libMBD's tests give."""

import numpy as np
from mbd import mbd, mbd_constants

given = mbd.mbd_input_t(atom_types=["Ar", "Ar"], coords=[[0, 0], [0, 0], [0, 4 * mbd_constants.ang]], xc="pbe")
calculation = mbd.mbd_calc_t()
calculation.init(given)
calculation.update_vdw_params_custom([11, 11], [63.525, 63.525], [3.55, 3.55])
assert abs(calculation.evaluate_vdw_method() / -2.4329456747018696e-4 - 1) < 1e-10
assert abs(abs(calculation.get_gradients(np.zeros((3, 2)))).sum() / 2.3279742219399908e-4 - 1) < 1e-10

given.xc = "xxx"
failed = mbd.mbd_calc_t()
failed.init(given)
assert failed.get_exception().code == mbd_constants.mbd_exc_damping
