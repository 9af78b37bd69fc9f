! Procedures that do next to nothing, so that the call is what is measured.
module kernels
  implicit none

  type :: counter
    real(8) :: total = 0
  contains
    procedure :: add
  end type
contains
  real(8) function ends(x)
    real(8), intent(in) :: x(:)
    ends = x(1) + x(size(x))
  end function

  real(8) function scaled(x, by)
    real(8), intent(in) :: x
    real(8), intent(in), optional :: by
    scaled = x
    if (present(by)) scaled = x*by
  end function

  function label(text)
    character(*), intent(in) :: text
    character(:), allocatable :: label
    label = text
  end function

  subroutine add(self, x)
    class(counter), intent(inout) :: self
    real(8), intent(in) :: x
    self%total = self%total + x
  end subroutine

  integer(8) function address(a)
    use, intrinsic :: iso_c_binding, only: c_loc
    real(8), intent(in), target :: a(:, :)
    address = transfer(c_loc(a(1, 1)), address)
  end function
end module
