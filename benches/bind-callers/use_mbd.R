# The energy and the gradients of an argon dimer, whose values libMBD's tests give.
library(mbd)

given <- mbd$mbd_input_t(atom_types = c("Ar", "Ar"), coords = cbind(0, c(0, 0, 4 * mbd_constants$ang)), xc = "pbe")
calculation <- mbd$mbd_calc_t()
calculation$init(given)
calculation$update_vdw_params_custom(c(11, 11), c(63.525, 63.525), c(3.55, 3.55))
stopifnot(abs(calculation$evaluate_vdw_method() / -2.4329456747018696e-4 - 1) < 1e-10)
stopifnot(abs(sum(abs(calculation$get_gradients(matrix(0, 3, 2)))) / 2.3279742219399908e-4 - 1) < 1e-10)
