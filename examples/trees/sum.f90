integer function sum_to(n)
  integer :: n, i
  sum_to = 0
  do i = 1, n
    sum_to = sum_to + i
  end do
end function
