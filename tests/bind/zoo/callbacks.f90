module callbacks
  implicit none
  abstract interface
    real(8) function curve(x)
      real(8), intent(in) :: x
    end function

    subroutine field(x, f)
      real(8), intent(in) :: x(:)
      real(8), intent(out) :: f(:)
    end subroutine

    pure real(8) function norm(x)
      real(8), intent(in) :: x(:)
    end function
  end interface

  type :: solver
    procedure(field), pointer, nopass :: rate => null()
    real(8) :: step = 0.5
  contains
    procedure :: start, advance
  end type
contains
  real(8) function midpoint(f, a, b)
    procedure(curve) :: f
    real(8), intent(in) :: a, b
    midpoint = (b - a)*f((a + b)/2)
  end function

  pure real(8) function measured(f, x)
    procedure(norm) :: f
    real(8), intent(in) :: x(:)
    measured = f(x)
  end function

  real(8) function summed(f, n)
    interface
      function f(n, x) result(y)
        integer, intent(in) :: n
        real(8), intent(in) :: x(:)
        real(8) :: y(n)
      end function
    end interface
    integer, intent(in) :: n
    summed = sum(f(n, [1d0, 2d0]))
  end function

  function stepped(f, y)
    interface
      function f(t, y) result(rate)
        real(8), intent(in) :: t, y(:)
        real(8) :: rate(size(y))
      end function
    end interface
    real(8), intent(in) :: y(:)
    real(8) :: stepped(size(y))
    stepped = y + f(2d0, y)
  end function

  subroutine start(self, rate)
    class(solver), intent(inout) :: self
    procedure(field) :: rate
    self%rate => rate
  end subroutine

  subroutine advance(self, x, watch)
    class(solver), intent(inout) :: self
    real(8), intent(inout) :: x(:)
    interface
      subroutine watch(who, text)
        import :: solver
        class(solver), intent(inout) :: who
        character(*), intent(in) :: text
      end subroutine
    end interface
    optional :: watch
    real(8) :: f(size(x))
    call self%rate(x, f)
    x = x + self%step*f
    if (present(watch)) call watch(self, "stepped")
  end subroutine

  function labelled(f)
    interface
      subroutine f(title, labels)
        character(*), intent(out) :: title
        character(3), intent(inout) :: labels(2)
      end subroutine
    end interface
    character(9) :: labelled
    character(3) :: title, labels(2)
    title = "???"
    labels = "old"
    call f(title, labels)
    labelled = title//labels(1)//labels(2)
  end function
end module
