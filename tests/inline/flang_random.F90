! Compiled twice, with and without the rewrite, and renamed by the preprocessor.
subroutine query(a, b, back, r)
  character(*) :: a, b
  logical :: back
  integer :: r(20)
  r = [merge(1, 0, a < b), merge(1, 0, a == b), merge(1, 0, a > b), merge(1, 0, a == 'ab'), &
       merge(1, 0, 'aaaaaaaaaaaaaaaaab' >= a), index(a, b), index(a, b, back), index(a, 'a'), &
       index(a, 'ab a', .true.), index(a, ''), scan(a, b), scan(a, b, back), scan(a, '!c'), scan(a, ''), &
       verify(a, b), verify(a, b, back), verify(a, 'a '), verify(a, ' ', .true.), &
       verify(a, 'abcdefghijklmnopqrstuvwxyz '), len(trim(a))]
end subroutine

subroutine build(d, a, b, how, i, j, n)
  character(*) :: d, a, b
  integer :: how, i, j, n
  character(:), allocatable, save :: s
  character(9), allocatable :: fixed
  character(:), allocatable :: list(:)
  character(:, kind=4), allocatable :: wide
  if (.not. allocated(s)) s = ''
  select case (how)
  case (0); s = trim(a)//b
  case (1); s = adjustl(a)
  case (2); s = adjustr(a)
  case (3); s = a
  case (4); s = s(min(i, len(s) + 1):min(j, len(s)))
  case (5); s = b//s(:min(j, len(s)))
  case (6); s = trim(adjustl(s))
  case (7); deallocate(s); s = b
  case (8); fixed = a; fixed = fixed(2:)//b; s = fixed
  case (9); list = [a, a]; list = b; list = adjustl(list); s = list(2)
  case (10); wide = a; wide = trim(adjustl(wide)); s = wide
  case (11); s = s
  end select
  d = s
  n = merge(len(s), -1, allocated(s))
end subroutine
