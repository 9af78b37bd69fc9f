module kepler
  implicit none
contains
  ! Solves Kepler's equation by iteration.
  function eccentric_anomaly(eccentricity, mean_anomaly) result(angle)
    double precision, intent(in) :: eccentricity, mean_anomaly
    double precision :: angle
    integer :: step

    if (eccentricity >= 1) error stop "the orbit is not closed"
    angle = mean_anomaly
    do step = 1, 50
      angle = mean_anomaly + eccentricity * sin(angle)
    end do
  end function
end module
