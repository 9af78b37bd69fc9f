module class
  implicit none
  type :: new
    integer :: delete = 1, lambda = 2
  end type
contains
  integer function int(for, lambda, self, int_)
    integer, intent(in) :: for, lambda, self
    integer, intent(in), optional :: int_
    int = 100*for + 10*lambda + self
  end function

  integer function int_()
    int_ = -1
  end function

  function echo(str)
    character(*), intent(in) :: str
    character(:), allocatable :: echo
    echo = str
  end function

  integer function a_b()
    a_b = 1
  end function
end module

module class_a
contains
  integer function b()
    b = 2
  end function
end module
