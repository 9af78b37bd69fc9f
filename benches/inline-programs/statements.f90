! One statement to a subroutine, all with four arguments.
subroutine do_nothing(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
end subroutine

subroutine do_join(d, a, b, c)
  character(*) :: d, a, b, c
  d = a//b//c
end subroutine

subroutine do_join_alike(d, a, b, c)
  integer :: n
  common /length/ n
  character(n) :: d, a, b, c
  d = a//b//c
end subroutine

subroutine do_join_fixed(d, a, b, c)
  character :: d*60, a*20, b*20, c*20
  d = a//b//c
end subroutine

subroutine do_overlap(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  d = b//d
end subroutine

subroutine do_path(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  d = trim(adjustl(a))//'/'//trim(b)//'.dat'
end subroutine

subroutine do_len_trim(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  r = len_trim(a)
end subroutine

subroutine do_trim(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  d = trim(a)//b
end subroutine

subroutine do_trim_only(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  d = trim(a)
end subroutine

subroutine do_compare(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  r = merge(1, 0, a < b)
end subroutine

subroutine do_keyword(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  r = merge(1, 0, a == 'abcdefghijkl')
end subroutine

subroutine do_index(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  r = index(a, b)
end subroutine

subroutine do_index_literal(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  r = index(a, 'xyz')
end subroutine

subroutine do_scan(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  r = scan(a, ',; ')
end subroutine

subroutine do_verify(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  r = verify(a, 'abcdefghijklmnopqrstuvwxyz')
end subroutine

subroutine do_adjustl(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  d = adjustl(a)
end subroutine

subroutine do_adjustr(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  d = adjustr(a)
end subroutine

subroutine do_select(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  select case (a)
  case ('ab', 'abc'); r = 1
  case ('abcdefghijkl'); r = 2
  case ('begin', 'end', 'if', 'then'); r = 3
  case default; r = 0
  end select
end subroutine

subroutine do_deferred(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  character(:), allocatable, save :: s
  s = trim(a)//b
  r = len(s)
end subroutine

subroutine do_assign(d, a, b, r)
  character(*) :: d, a, b
  integer :: r
  character(:), allocatable, save :: s
  s = a
  s = b
  r = len(s)
end subroutine

! The same in a loop over a table, where the cost of calling the subroutine is shared out.
subroutine each_compare(table, n, b, r)
  integer :: n, r, i
  character(*) :: table(n), b
  r = 0
  do i = 1, n
    if (table(i) == b) r = r + 1
  end do
end subroutine

subroutine each_keyword(table, n, b, r)
  integer :: n, r, i
  character(*) :: table(n), b
  r = 0
  do i = 1, n
    if (table(i) == 'abcdefghijkl') r = r + 1
  end do
end subroutine

subroutine each_index(table, n, b, r)
  integer :: n, r, i
  character(*) :: table(n), b
  r = 0
  do i = 1, n
    r = r + index(table(i), b)
  end do
end subroutine
