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
  character(300) :: t
  character(40) :: pair(2)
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
  ! A result may share its argument's bytes only while nothing writes to them.
  case (12); t = a; t(i:) = trim(t); s = t
  case (13); t = a; t = b(:min(i, len(b)))//trim(t)//'/'//trim(t(i:)); s = t
  case (14); t = a; call spoil(trim(t), adjustl(t), adjustr(a)); s = t
  case (15); t = a; associate (old => trim(t)); t = b; s = b//old; end associate
  case (16); pair = [character(40) :: a, b]; pair = pair(2:1:-1)(i:)//trim(pair(1)); s = pair(1)//pair(2)
  case (17); pair = a; pair = trim(pair(1)(i:)); s = pair(2)
  case (18); s = trim(trim(a)//trim(b))//trim(adjustl(b))
  case (19); s = repeat('x', index(trim(a), trim(b)) + merge(1, 0, trim(adjustr(a)) < trim(b)))
  case (20); t = a; associate (old => trim(t)); t(i:) = 'new'; t = old; end associate; s = t
  case (21); s = nested(a, i)
  case (22); d = trim(a)//b; s = d(:j)
  case (23); t = a; t(i:) = trim(t(min(j, 299) + 1:))//t(:min(j, 300)); s = t
  case (24); t = b; t(:min(j, 300)) = trim(a)//trim(t); s = t
  end select
  d = s
  n = merge(len(s), -1, allocated(s))
contains
  subroutine spoil(x, y, z)
    character(*) :: x, y, z
    t = 'spoilt'
    t = t(:7)//x(:min(len(x), 90))//y(:90)//z
  end subroutine
  recursive function nested(x, depth) result(y)
    character(*) :: x
    integer :: depth
    character(:), allocatable :: y
    y = x
    if (depth > 1) y = trim(x(:min(len(x), 9)))//nested(trim(adjustl(x(2:))), depth - 1)
  end function
end subroutine
