subroutine halve(x)
  double precision :: x
  x = x / 2
end subroutine
