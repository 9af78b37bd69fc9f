module strings
  implicit none
contains
  !> Says """hello""" */ /* to Zoë \N ??/
  function greet(name)
    character(*), intent(in) :: name !! As in C:\
    character(:), allocatable :: greet
    greet = "hello "//name
  end function

  character(6) function fixed()
    fixed = "abc"
  end function

  function reversed(text)
    character(*), intent(in) :: text
    character(len(text)) :: reversed
    integer :: i
    forall (i=1:len(text)) reversed(i:i) = text(len(text) + 1 - i:len(text) + 1 - i)
  end function

  subroutine message(code, text)
    integer, intent(in) :: code
    character(*), intent(out) :: text
    write (text, '("code ", i0)') code
  end subroutine

  subroutine shout(text)
    character(*), intent(inout) :: text
    text(1:1) = "!"
  end subroutine

  subroutine extend(text)
    character(:), allocatable, intent(inout) :: text
    if (.not. allocated(text)) text = "new"
    text = text//"+"
  end subroutine

  function joined(words)
    character(*), intent(in) :: words(:)
    character(:), allocatable :: joined
    integer :: i
    joined = ""
    do i = 1, size(words)
      joined = joined//trim(words(i))//";"
    end do
  end function

  subroutine halves(text, parts)
    character(*), intent(in) :: text
    character(:), allocatable, intent(out) :: parts(:)
    allocate (character(len(text)/2) :: parts(2))
    parts(1) = text(:len(text)/2)
    parts(2) = text(len(text)/2 + 1:)
  end subroutine

  subroutine both(first, second)
    character(*), intent(out) :: first
    character(len(first)), intent(out) :: second
    first = "a"
    second = "b"
  end subroutine

  subroutine backwards(turned, words)
    character(*), intent(in) :: words(:)
    character(len(words)), intent(out) :: turned(size(words, 1))
    turned = words(size(words):1:-1)
  end subroutine
end module
