! What the random statements call, and the program that gives them random strings. It is always compiled plainly.
module support
  use iso_fortran_env, only: int64
  implicit none
  integer(int64) :: state = 1, total = 0
  !$omp threadprivate(state, total)
contains
  integer function below(limit)
    integer, intent(in) :: limit
    state = modulo(state*48271, 2147483647_int64)
    below = int(modulo(state/7, int(limit, int64)))
  end function

  ! Mostly around the sizes at which the inline code changes its method.
  integer function any_length()
    integer, parameter :: limits(12) = [3, 5, 10, 10, 20, 20, 36, 36, 70, 70, 140, 300]
    any_length = below(limits(1 + below(12)))
    if (below(60) == 0) any_length = below(5000)
  end function

  ! Few letters, so that searches hit and nearly hit, and runs of blanks at both ends.
  subroutine scribble(s)
    character(*), intent(out) :: s
    character(*), parameter :: letters = 'ab '//char(9)//char(233)//char(0)//'!c'
    integer :: i, k, kinds
    kinds = 1 + below(8)
    do i = 1, len(s)
      k = 1 + below(kinds)
      s(i:i) = letters(k:k)
    end do
    if (below(3) == 0) s(:below(len(s) + 1)) = ''
    if (below(2) == 0) s(1 + below(len(s) + 1):) = ''
  end subroutine

  subroutine count(n)
    integer, intent(in) :: n
    total = modulo(total*131 + n, 1000000000039_int64)
  end subroutine

  subroutine note(s)
    character(*), intent(in) :: s
    integer :: i
    call count(len(s))
    do i = 1, len(s)
      call count(ichar(s(i:i)))
    end do
  end subroutine

  ! An operand must be read before the call changes its variable.
  subroutine spoil(s, variable)
    character(*) :: s, variable
    variable = 'spoilt'
    call note(s)
  end subroutine

  ! gfortran would keep a deferred length in a static variable, which threads share.
  function outside(s) result(r)
    character(*), intent(in) :: s
    character(9), allocatable :: r
    r = s(len(s)/2 + 1:)//'o'
  end function

  subroutine try(number, statements)
    integer, intent(in) :: number
    interface
      subroutine statements(a, b, d, s, f, g, list, i, j, back, r)
        character(*) :: a, b, d
        character(:), allocatable :: s
        character :: f*20, g*7, list(3)*33
        integer :: i, j, r
        logical :: back
      end subroutine
    end interface
    integer(int64) :: sum
    integer :: round
    sum = 0
    !$omp parallel do reduction(ieor:sum)
    do round = 1, 150
      call once(round)
      sum = ieor(sum, total)
    end do
    print *, number, sum
  contains
    subroutine once(round)
      integer, intent(in) :: round
      character(:), allocatable :: a, b, d, s
      character :: f*20, g*7, list(3)*33
      integer :: k, r, i, j
      logical :: back
      state = 1000*number + round
      total = 0
      k = any_length(); allocate(character(k) :: a)
      k = any_length(); allocate(character(k) :: b)
      k = any_length(); if (round == 1) k = 100000
      allocate(character(k) :: d)
      k = any_length(); allocate(character(k) :: s)
      call scribble(a); call scribble(b); call scribble(d); call scribble(s); call scribble(f); call scribble(g)
      if (below(3) == 0) b(:) = a(1 + below(2)*below(len(a) + 1):)
      if (round == 2) a = repeat(a//'ab', 2000)
      do k = 1, 3
        call scribble(list(k))
      end do
      i = 1 + below(12); j = any_length() - 4; back = below(2) == 0; r = 0
      call statements(a, b, d, s, f, g, list, i, j, back, r)
      call note(a//b//d//s//f//g//list(1)//list(2)//list(3))
      call count(len(s)); call count(r)
    end subroutine
  end subroutine
end module
