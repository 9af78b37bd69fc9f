function sun_distance(axis, eccentricity, mean_anomaly) bind(c)
  use iso_c_binding, only: c_double
  use kepler, only: eccentric_anomaly
  implicit none
  real(c_double), value :: axis, eccentricity, mean_anomaly
  real(c_double) :: sun_distance

  sun_distance = axis * (1 - eccentricity * cos(eccentric_anomaly(eccentricity, mean_anomaly)))
end function
