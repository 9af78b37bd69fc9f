! What looks like something else in C, C++ or Python.
module like_callbacks
  use, intrinsic :: iso_c_binding
  implicit none
  integer, parameter :: nothing(0) = 0

  type :: cat
  end type

  type :: chain
    integer :: link = 0
    type(chain), allocatable :: next
  end type

  interface which
    module procedure a_mask, b_numbers, c_matrix, d_vector, e_cat, f_chain
  end interface
contains
  integer function a_mask(x)
    logical, intent(in) :: x(:)
    a_mask = 1
  end function

  integer function b_numbers(x)
    integer, intent(in) :: x(:)
    b_numbers = 2
  end function

  integer function c_matrix(x)
    real(8), intent(in) :: x(2, 2)
    c_matrix = 3
  end function

  integer function d_vector(x)
    real(8), intent(in) :: x(4)
    d_vector = 4
  end function

  integer function e_cat(x)
    type(cat), intent(in) :: x
    e_cat = 5
  end function

  integer function f_chain(x)
    type(chain), intent(in) :: x
    f_chain = 6
  end function

  ! The C library has a function of this name.
  real(c_double) function y0(x) bind(c)
    real(c_double), value :: x
    y0 = x + 100
  end function

  real(8) function through_y0(x)
    real(8), intent(in) :: x
    through_y0 = y0(x)
  end function

  subroutine count_present(count, numbers, text, object)
    integer, intent(out) :: count
    real(8), allocatable, intent(inout), optional :: numbers(:)
    character(:), allocatable, intent(inout), optional :: text
    type(cat), pointer, optional :: object
    count = merge(1, 0, present(numbers)) + merge(10, 0, present(text)) + merge(100, 0, present(object))
  end subroutine
end module
