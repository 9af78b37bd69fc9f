module corners
  use, intrinsic :: iso_c_binding
  use, intrinsic :: ieee_arithmetic
  implicit none
  private :: note_number, note_text

  type, private :: codes
    integer :: success = 0, failure = 1
  end type

  type, private :: logger
    integer :: lines = 0
    real(8) :: last(2) = 0
  contains
    procedure, private :: note_number, note_text
    generic :: note => note_number, note_text
  end type

  type(codes), parameter :: status = codes()
  type(logger) :: journal
  logical, target, private :: flag = .true.

  ! Counts its references, as wrappers of foreign objects do.
  type :: shared
    private
    integer, pointer :: count => null()
  contains
    procedure :: owners, open
    procedure, private :: assign
    generic :: assignment(=) => assign
    final :: release
  end type

  type :: tree
    character(:), allocatable :: name
    type(tree), pointer :: child => null()
  end type

  interface
    module integer function elsewhere(x)
      integer, intent(in) :: x(:)
    end function
  end interface
contains
  subroutine note_number(self, x)
    class(logger), intent(inout) :: self
    real(8), intent(in) :: x
    self%last = [self%last(2), x]
  end subroutine

  subroutine note_text(self, text)
    class(logger), intent(inout) :: self
    character(*), intent(in) :: text
    self%lines = self%lines + 1
  end subroutine

  integer function configured(a, how, b)
    integer, intent(in) :: a, b
    type(codes), intent(in), optional :: how
    configured = 10*a + b + merge(100, 0, present(how))
  end function

  subroutine find_flag(found)
    logical, pointer, intent(out) :: found
    found => flag
  end subroutine

  subroutine list_words(words)
    character(*), allocatable, intent(out) :: words(:)
    allocate (words(2))
    words(:) = ["ab", "c "]
  end subroutine

  subroutine open(self)
    class(shared), intent(inout) :: self
    allocate (self%count, source=1)
  end subroutine

  integer function owners(self)
    class(shared), intent(in) :: self
    owners = self%count
  end function

  subroutine assign(to, from)
    class(shared), intent(inout) :: to
    type(shared), intent(in) :: from
    to%count => from%count
    if (associated(to%count)) to%count = to%count + 1
  end subroutine

  subroutine release(self)
    type(shared), intent(inout) :: self
    if (.not. associated(self%count)) return
    self%count = self%count - 1
    if (self%count == 0) deallocate (self%count)
    nullify (self%count)
  end subroutine

  subroutine plant(p, name)
    type(tree), pointer :: p
    character(*), intent(in) :: name
    allocate (p)
    p%name = name
  end subroutine

  subroutine graft(parent, child)
    type(tree), pointer, intent(in) :: parent, child
    parent%child => child
  end subroutine

  subroutine descend(parent, child, found)
    type(tree), pointer, intent(in) :: parent
    type(tree), pointer, intent(out) :: child
    logical, intent(out), optional :: found
    child => parent%child
    if (present(found)) found = associated(child)
  end subroutine

  recursive subroutine fell(p)
    type(tree), pointer :: p
    if (associated(p%child)) call fell(p%child)
    deallocate (p)
  end subroutine

  subroutine walk(p, visit)
    type(tree), pointer, intent(in) :: p
    interface
      subroutine visit(p, finished)
        import :: tree
        type(tree), pointer, intent(in) :: p
        logical, intent(out) :: finished
      end subroutine
    end interface
    type(tree), pointer :: at
    logical :: finished
    at => p
    do while (associated(at))
      call visit(at, finished)
      if (finished) exit
      at => at%child
    end do
  end subroutine

  integer(c_intptr_t) function packed_address(a)
    real(8), intent(in), contiguous, target :: a(:, :)
    packed_address = transfer(c_loc(a), packed_address)
  end function

  real(8) function shifted(a)
    real(8), intent(in) :: a(0:, -1:, :)
    shifted = a(0, 0, 2) + size(a)
  end function

  integer function length(x)
    real(8), intent(in) :: x(:)
    length = size(x)
  end function

  logical function is_given(n, x)
    integer, intent(in) :: n
    real(8), intent(in), optional :: x(n)
    is_given = present(x)
  end function

  subroutine described(x, n) bind(c)
    real(c_double), intent(inout) :: x(:)
    integer(c_int), intent(in), optional :: n
    x = size(x)
    if (present(n)) x = n
  end subroutine
end module

submodule(corners) hidden
contains
  module procedure elsewhere
    elsewhere = product(x)
  end procedure
end submodule

! An external procedure that needs an explicit interface.
subroutine outside(x, root, by)
  use corners, only: tree
  real(8), intent(inout) :: x(:)
  type(tree), intent(in) :: root
  real(8), intent(in), optional :: by
  x = x + len(root%name)
  if (present(by)) x = x*by
end subroutine
