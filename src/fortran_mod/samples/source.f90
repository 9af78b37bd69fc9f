! base.mod and top.mod here are of version 16: gfortran 15.3 wrote them from this file, and gunzip unpacked them.
module base
  integer, parameter :: wide = selected_real_kind(12), count = -3
  real(wide), parameter :: tenth = 0.1_wide
  character(*), parameter :: words = 'it''s "so"'
  type, abstract :: shape
    private
    real(wide), allocatable, public :: sides(:, :)
    integer :: secret = 1
  contains
    procedure, pass(self) :: grow
    generic :: operator(*) => grow
  end type
contains
  real function grow(by, self)
    integer, intent(in) :: by
    class(shape), intent(in) :: self
    grow = by
  end function
end module

module top
  use base, only: figure => shape, wide
  private
  public :: fill, square, either
  type, extends(figure) :: square
  end type
  interface either
    module procedure hidden
  end interface
contains
  subroutine fill(n, x, name, f, by) bind(c, name='Fill')
    integer, value :: n
    real(wide), intent(out) :: x(0:2*n, *)
    character, intent(in) :: name(*)
    interface
      subroutine f(i) bind(c)
        integer(8), intent(inout) :: i
      end subroutine
    end interface
    real, optional, intent(in) :: by(:)
  end subroutine
  function hidden(x) result(text)
    class(figure), intent(in) :: x
    character(:), allocatable :: text
    text = ''
  end function
end module
