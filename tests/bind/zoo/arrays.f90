module arrays
  use, intrinsic :: iso_c_binding
  implicit none
  real(8), target :: store(3) = [1, 2, 3]
contains
  integer(c_intptr_t) function address_of(a)
    real(8), intent(in), target :: a(:, :)
    address_of = transfer(c_loc(a(1, 1)), address_of)
  end function

  integer(c_intptr_t) function start_of(n, a)
    integer, intent(in) :: n
    real(8), intent(in), target :: a(n)
    start_of = transfer(c_loc(a(1)), start_of)
  end function

  subroutine number(a)
    integer, intent(out) :: a(:, :)
    integer :: i, j
    forall (i=1:size(a, 1), j=1:size(a, 2)) a(i, j) = 10*i + j
  end subroutine

  subroutine twice(x, more)
    real, intent(inout), contiguous :: x(:)
    real, intent(in), contiguous, optional :: more(:)
    x = 2*x
    if (present(more)) x = x + more
  end subroutine

  function squares(n)
    integer, intent(in) :: n
    integer :: squares(n), i
    squares = [(i*i, i=1, n)]
  end function

  function outer(x, y)
    real(8), intent(in) :: x(:), y(:)
    real(8), allocatable :: outer(:, :)
    outer = spread(x, 2, size(y))*spread(y, 1, size(x))
  end function

  subroutine evens(n, found)
    integer, intent(in) :: n
    integer, allocatable, intent(out) :: found(:)
    integer :: i
    if (n > 0) found = [(2*i, i=1, n)]
  end subroutine

  subroutine append(list, x)
    real(8), allocatable, intent(inout) :: list(:)
    real(8), intent(in) :: x
    if (.not. allocated(list)) allocate (list(0))
    list = [list, x]
  end subroutine

  function stored()
    real(8), pointer :: stored(:)
    stored => store(1:3:2)
  end function

  subroutine invert(mask, total)
    logical, intent(inout) :: mask(:)
    integer, intent(out) :: total
    mask = .not. mask
    total = count(mask)
  end subroutine

  subroutine sums(x, running, doubled)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: running(size(x))
    real(8), intent(out), optional :: doubled(size(x))
    integer :: i
    running = [(sum(x(:i)), i=1, size(x))]
    if (present(doubled)) doubled = 2*x
  end subroutine

  complex(8) function inner(x, y)
    complex(8), intent(in) :: x(:), y(:)
    inner = dot_product(x, y)
  end function

  real(8) function corner(lda, a)
    integer, intent(in) :: lda
    real(8), intent(in) :: a(lda, *)
    corner = a(lda, 1)
  end function
end module
