! Ways out of a procedure other than its end.
module exits
  implicit none
  integer :: spins = 0
  abstract interface
    real(8) function curve(x)
      real(8), intent(in) :: x
    end function
  end interface
contains
  integer function quit(how)
    integer, intent(in) :: how
    integer :: unit
    character(3) :: text
    text = "abc"
    select case (how)
    case (1); stop "bad input"
    case (2); error stop "worse input"
    case (3); stop 3
    case (4); open (newunit=unit, file="absent.dat", status="old")
    case (5); read (text, *) unit
    case (6); error stop 6
    case (7); stop
    case (8); call exit(4)
    end select
    write (text, "(i1)") how
    read (text, *) quit
  end function

  real(8) function bracket(f) result(x)
    procedure(curve) :: f
    x = 0
    do while (f(x) <= 0)
      x = x + 1
    end do
  end function

  integer function trapped(divisor)
    integer, intent(in) :: divisor
    integer, pointer, volatile :: nothing => null()
    trapped = 7/divisor
    if (divisor < 0) trapped = nothing
  end function

  integer function first_number(path)
    character(*), intent(in) :: path
    open (17, file=path, status="old")
    read (17, *) first_number
    if (first_number < 0) stop "negative"
    close (17)
  end function

  subroutine spin()
    volatile :: spins
    do while (spins >= 0)
      spins = mod(spins + 1, 1000)
    end do
  end subroutine

  subroutine say(text)
    character(*), intent(in) :: text
    write (*, "(a)") text
  end subroutine

  subroutine show(f)
    procedure(curve) :: f
    character(30) :: text
    write (text, *) f(1d0)
  end subroutine

  real(8) function smooth(k)
    integer, intent(in) :: k
    real(8), save :: work(2000)
    integer :: i
    work = k
    do i = 1, 100
      work = work + sin(work)*1d-300
    end do
    smooth = sum(work)/size(work)
  end function
end module
