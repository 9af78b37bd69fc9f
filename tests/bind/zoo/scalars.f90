module scalars
  implicit none
  private :: kind_of_integer, kind_of_real, kind_of_vector, kind_of_text, kind_of_logical
  integer, parameter :: answer = 42, primes(3) = [2, 3, 5]
  character(*), parameter :: motto = 'say "*/" \ ??/'
  integer :: counter = 7
  logical :: verbose = .false.
  character(8) :: title = "none"
  real(8), allocatable :: table(:, :)
  enum, bind(c)
    enumerator :: red = 1, green
  end enum

  interface kind_of
    module procedure kind_of_integer, kind_of_real, kind_of_vector, kind_of_text, kind_of_logical
  end interface
contains
  integer function given(a, b, c, d)
    integer, intent(in), optional :: a
    real(8), value, optional :: b
    character(*), intent(in), optional :: c
    logical, intent(in), optional :: d
    given = 0
    if (present(a)) given = given + a
    if (present(b)) given = given + 10*nint(b)
    if (present(c)) given = given + 100*len(c)
    if (present(d)) given = given + merge(1000, 2000, d)
  end function

  subroutine divide(a, b, quotient, remainder, is_exact)
    integer(8), intent(in) :: a, b
    integer(8), intent(out) :: quotient, remainder
    logical, intent(out) :: is_exact
    quotient = a/b
    remainder = mod(a, b)
    is_exact = remainder == 0
  end subroutine

  subroutine step(i)
    integer, intent(inout) :: i
    i = i + counter
  end subroutine

  elemental real(8) function cube(x)
    real(8), intent(in) :: x
    cube = x**3
  end function

  elemental subroutine carry(digit, base, over)
    integer(2), intent(inout) :: digit
    integer, value :: base
    logical, intent(out) :: over
    over = digit >= base
    digit = mod(digit, int(base, 2))
  end subroutine

  elemental subroutine bump(x, by)
    real, intent(inout) :: x
    real, intent(in), optional :: by
    x = x + 1
    if (present(by)) x = x*by
  end subroutine

  function third(x)
    use, intrinsic :: iso_c_binding, only: c_long_double
    real(c_long_double), intent(in) :: x
    real(c_long_double) :: third
    third = x/3
  end function

  complex function turned(z)
    complex, intent(in) :: z
    turned = z*(0, 1)
  end function

  real(8) function total()
    total = sum(table)
  end function

  integer function described(x)
    class(*), intent(in) :: x
    described = 0
    select type (x)
    type is (integer)
      described = x
    type is (character(*))
      described = -len(x)
    end select
  end function

  integer function kind_of_integer(x)
    integer, intent(in) :: x
    kind_of_integer = 1
  end function

  integer function kind_of_real(x)
    real(8), intent(in) :: x
    kind_of_real = 2
  end function

  integer function kind_of_vector(x)
    real(8), intent(in) :: x(:)
    kind_of_vector = 3
  end function

  integer function kind_of_text(x)
    character(*), intent(in) :: x
    kind_of_text = 4
  end function

  integer function kind_of_logical(x)
    logical, intent(in) :: x
    kind_of_logical = 5
  end function

  ! `d` comes when one floating-point register is left.
  real(8) function crowded(x, a, b, c, d, y, more)
    real(8), intent(in) :: x, y, more(:)
    complex(8), intent(in) :: a, b, c, d
    crowded = 100*real(d) + 10*aimag(d) + y
  end function

  real(8) function crowded_values(x, a, b, c, d, y)
    real(8), value :: x, y
    complex(8), value :: a, b, c, d
    crowded_values = crowded(x, a, b, c, d, y, [x])
  end function
end module
