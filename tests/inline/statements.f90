! TRIM and ADJUSTL in every kind of statement that gives their results a life of its own.
module m
  type box
    character(:), allocatable :: s
  end type
  character(12) :: shared
contains
  elemental function size_of(a)
    character(*), intent(in) :: a
    integer size_of
    size_of = len(trim(adjustl(a)))
  end function
  function spoilt()
    character(2) spoilt
    shared = 'changed'
    spoilt = 'sp'
  end function
  subroutine show(x, y)
    class(*) :: x
    character(*), optional :: y
    select type (x)
    type is (character(*)); print *, '[', x, ']'
    end select
    if (present(y)) print *, y
  end subroutine
  subroutine by_value(x)
    character(3), value :: x
    x(1:1) = '#'
    print *, x
  end subroutine
  subroutine early(a)
    character(*) a
    associate (x => trim(a))
      a = 'gone'
      if (len(x) > 3) return
      print *, x
    end associate
  end subroutine
end module

program statements
  use m
  character(12) :: a, b, list(4), line*400
  character(:), allocatable :: words(:)
  character(12), target :: goal
  character(:), pointer :: p
  class(*), allocatable :: any
  type(box) :: boxes(3)
  integer :: i, n(4)
  a = ' ab c'; b = 'xyz'; list = ['one  ', ' two ', 'three', '     ']
  forall (i = 1:4) list(i) = trim(list(5 - i))//'+'
  print *, list
  do i = 1, 3; boxes(i)%s = trim(adjustl(list(i))); end do
  print *, (boxes(i)%s, i = 1, 3)
  where (list /= trim(list(2))) list = trim(list(3))
  print *, list, size_of(list)
  list = list(:)(1:2)//trim(list(1))
  words = [character(9) :: (trim(list(i))//'.', i = 1, 4), trim(a), adjustr(b)]
  print *, words, [(trim(b), i = 1, 3)]
  do concurrent (i = 1:4)
    n(i) = index(trim(list(i)), trim(adjustl(list(1)(:i))))
  end do
  do i = 1, 4
    select case (trim(adjustl(b)))
    case ('xyz'); b = 'next'; cycle
    case ('next'); b = trim(b(2:))
    case default; exit
    end select
  end do
  do while (trim(b) /= 'ext!!!'); b = trim(b)//'!'; end do
  print *, n, b, merge(trim(a(:3)), trim(b(:3)), i > 2), max(trim(a), trim(b)), transfer(trim(b), 1_1, 2)
  write (line, '(a,300x,a)') trim(a), trim(b)
  line = adjustr(line); line = trim(adjustl(line))//trim(line)
  print *, len_trim(line), line(:9), repeat(trim(b), 2)
  b = '42'; read (b, *) i; print trim('(i'//b(2:2)//')  '), i
  allocate (any, source=trim(a)); call show(any); call show(trim(a), adjustl(a)); any = trim(b); call show(any)
  boxes(1) = box(trim(a)); a = 'other'; print *, boxes(1)%s
  goal = 'target'; p => goal(2:); goal = trim(p); p = trim(goal)//trim(p); print *, goal
  shared = 'before'; call show(trim(shared)//'', spoilt())
  call by_value(trim(a)); call early(a); b = 'ab'; call early(b); print *, a, b
  !$omp parallel do private(a)
  do i = 1, 4
    a = trim(list(i))//'p'
    list(i) = trim(adjustl(a))
  end do
  print *, list
end program
