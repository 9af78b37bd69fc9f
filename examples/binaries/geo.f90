module geo
contains
  double precision function area(widths, heights)
    double precision :: widths(3), heights(3)
    double precision, external :: ddot
    area = ddot(3, widths, 1, heights, 1)
  end function
end module
