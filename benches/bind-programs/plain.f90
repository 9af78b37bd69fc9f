! What f2py can bind too.
module plain
  implicit none
contains
  function twice(x)
    real(8), intent(in) :: x
    real(8) :: twice
    twice = 2*x
  end function

  elemental function square(x)
    real(8), intent(in) :: x
    real(8) :: square
    square = x*x
  end function

  function explicit(n, x)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    real(8) :: explicit
    explicit = x(1) + x(n)
  end function

  function assumed(x)
    real(8), intent(in) :: x(:)
    real(8) :: assumed
    assumed = x(1) + x(size(x))
  end function
end module

function integral(f, n)
  external f
  integer, intent(in) :: n
  real(8) :: integral, f, x, y
  integer :: i
  integral = 0
  do i = 1, n
    x = i
    y = f(x)
    integral = integral + y
  end do
end function

! What R's .Fortran can call too.
subroutine doubled(x, y)
  real(8), intent(in) :: x
  real(8), intent(out) :: y
  y = 2*x
end subroutine

subroutine summed(n, x, y)
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y
  y = x(1) + x(n)
end subroutine
