! Sizes, strings and numbers that could be cut or changed on the way.
module values
  implicit none
  integer :: ngrid = 100
  character(4) :: label = ""
  character(2) :: codes(2) = ""
  real(8) :: pair(2) = 0

  type :: mesh
    integer :: n = 100
  end type

  interface get
    module procedure get_integer, get_real, get_text, get_reals
  end interface
  interface width
    module procedure width_integer, width_single, width_double
  end interface
  interface halved
    module procedure halve, halve_integer
  end interface
  interface sample
    module procedure sample_4, sample_8
  end interface
contains
  subroutine by_variable(y)
    real(8), intent(inout) :: y(ngrid)
    y = 1
  end subroutine

  subroutine by_component(g, y)
    type(mesh), intent(in) :: g
    real(8), intent(inout) :: y(g%n)
    y = 1
  end subroutine

  subroutine by_element(dims, y)
    integer, intent(in) :: dims(2)
    real(8), intent(inout) :: y(dims(1))
    y = 1
  end subroutine

  pure integer function needed(n)
    integer, intent(in) :: n
    needed = 10*n
  end function

  subroutine by_function(n, y)
    integer, intent(in) :: n
    real(8), intent(inout) :: y(needed(n))
    y = 1
  end subroutine

  !> The inner product; 100% {of} it.
  real(8) function dot(n, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n), y(n)
    dot = sum(x*y)
  end function

  subroutine extremes(x, least, most)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: least, most
    least = minval(x)
    most = maxval(x)
  end subroutine

  subroutine double(x)
    real(8), intent(inout) :: x(:)
    x = 2*x
  end subroutine

  integer function added(k)
    integer, intent(in) :: k(:)
    added = sum(k)
  end function

  real function single(x)
    real, intent(in) :: x
    single = x
  end function

  subroutine halve(x)
    real(8) :: x
    x = x/2
  end subroutine

  subroutine halve_integer(x)
    integer :: x
    x = x/2
  end subroutine

  subroutine report(n, s)
    integer, intent(in) :: n
    character(*), intent(out) :: s
    s = repeat("x", n)
  end subroutine

  subroutine add_suffix(s)
    character(*), intent(inout) :: s
    s = trim(s)//".dat"
  end subroutine

  logical function is_number(s)
    character(*), intent(inout) :: s
    s = adjustl(s)
    is_number = verify(s, "0123456789") == 0
  end function

  subroutine add_if_any(s)
    character(*), intent(inout) :: s
    if (len(s) > 0) s = trim(s)//".dat"
  end subroutine

  subroutine old_names(s)
    character(*) s(2)
    s = "pressure"
  end subroutine

  subroutine bump(x)
    class(*), intent(inout) :: x
    select type (x)
    type is (integer); x = x + 1
    end select
  end subroutine

  real(8) function left_alone(f)
    interface
      subroutine f(y)
        real(8), intent(out) :: y(2)
      end subroutine
    end interface
    real(8) :: y(2)
    y = 3
    call f(y)
    left_alone = sum(y)
  end function

  integer function counted(f)
    interface
      subroutine f(count)
        integer, intent(inout) :: count
      end subroutine
    end interface
    counted = 1
    call f(counted)
  end function

  subroutine name_all(s)
    character(*), intent(out) :: s(:)
    s = "pressure"
  end subroutine

  integer function short(s)
    character(3), intent(in) :: s
    short = len_trim(s)
  end function

  subroutine get_integer(key, value)
    character(*), intent(in) :: key
    integer, intent(out) :: value
    value = len(key)
  end subroutine

  subroutine get_real(key, value)
    character(*), intent(in) :: key
    real(8), intent(out) :: value
    value = len(key) + 0.5
  end subroutine

  subroutine get_text(key, value)
    character(*), intent(in) :: key
    character(:), allocatable, intent(out) :: value
    value = key//"!"
  end subroutine

  subroutine get_reals(key, value)
    character(*), intent(in) :: key
    real(8), allocatable, intent(out) :: value(:)
    value = [1d0, real(len(key), 8)]
  end subroutine

  integer function width_integer(x)
    integer, intent(in) :: x
    width_integer = 0
  end function

  integer function width_single(x)
    real, intent(in) :: x
    width_single = 4
  end function

  integer function width_double(x)
    real(8), intent(in) :: x
    width_double = 8
  end function

  real(8) function sample_4(f)
    interface
      real(4) function f(x)
        real(4), intent(in) :: x
      end function
    end interface
    sample_4 = f(0.1)
  end function

  real(8) function sample_8(f)
    interface
      real(8) function f(x)
        real(8), intent(in) :: x
      end function
    end interface
    sample_8 = f(0.1d0)
  end function

  real(8) function both(f)
    interface
      subroutine f(x, y, dy)
        real(8), intent(in) :: x(2)
        real(8), intent(out) :: y, dy(2)
      end subroutine
    end interface
    real(8) :: y, dy(2)
    call f([1d0, 2d0], y, dy)
    both = y + sum(dy)
  end function

  real(8) function any_sum(x)
    class(*), intent(in) :: x(:)
    any_sum = -1
    select type (x)
    type is (integer); any_sum = sum(x)
    type is (real(8)); any_sum = sum(x) + 0.5
    type is (character(*)); any_sum = len(x)*size(x)
    end select
  end function
end module
