program solver
  real :: x = 3
  call halve(x)
  print *, x
end program
