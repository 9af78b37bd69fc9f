module geo
  use, intrinsic :: iso_c_binding, only: c_double
  implicit none
  private
  public :: area, mean, hypotenuse, scale, shape, circle, finalised

  real(8), parameter, public :: pi = 3.141592653589793d0
  integer, protected :: finalised = 0

  type, abstract :: shape
    character(:), allocatable :: name
  contains
    procedure(measure), deferred :: perimeter
    procedure :: describe
  end type

  abstract interface
    real(8) function measure(self)
      import :: shape
      class(shape), intent(in) :: self
    end function
  end interface

  type, extends(shape) :: circle
    real(8) :: radius = 1
  contains
    procedure :: perimeter
    final :: finalise
  end type

contains

  real(8) function area(radius)
    real(8), intent(in) :: radius
    area = pi*radius**2
  end function

  ! Takes an array of assumed shape, and an optional one.
  real(8) function mean(x, weights)
    real(8), intent(in) :: x(:)
    real(8), intent(in), optional :: weights(:)
    mean = sum(x)/size(x)
    if (present(weights)) mean = sum(x*weights)/sum(weights)
  end function

  real(c_double) function hypotenuse(a, b) bind(c, name="Hypotenuse")
    real(c_double), value :: a, b
    hypotenuse = sqrt(a*a + b*b)
  end function

  ! In the style of Fortran 77, with the size as an argument.
  subroutine scale(n, x, factor, largest)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    real(8), intent(in) :: factor
    real(8), intent(out) :: largest
    x = factor*x
    largest = maxval(x)
  end subroutine

  function describe(self) result(text)
    class(shape), intent(in) :: self
    character(:), allocatable :: text
    character(16) :: number
    write (number, '(f0.2)') self%perimeter()
    text = self%name//", "//trim(number)//" around"
  end function

  real(8) function perimeter(self)
    class(circle), intent(in) :: self
    perimeter = 2*pi*self%radius
  end function

  subroutine finalise(self)
    type(circle), intent(inout) :: self
    if (allocated(self%name)) finalised = finalised + 1
  end subroutine

end module
