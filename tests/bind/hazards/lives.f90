! What Fortran frees, moves or stores.
module lives
  implicit none
  real(8), allocatable :: field(:)
  real(8), pointer :: lent(:) => null()

  abstract interface
    real(8) function term(x)
      real(8), intent(in) :: x(:)
    end function
  end interface
  procedure(term), pointer, private :: chosen => null()

  type :: cell
    integer :: number = 0, sides(2) = [1, 2]
  end type

  type :: grid
    real(8), allocatable :: values(:)
    type(cell), allocatable :: corner, cells(:)
  contains
    procedure :: resize
  end type

  type, private :: slot
    procedure(term), pointer, nopass :: f => null()
  end type

  type :: series
    type(slot), private :: terms(100)
    integer :: count = 0
  contains
    procedure :: add, total
  end type

  type :: buffer
    real(8), pointer :: at(:) => null()
  contains
    final :: release
  end type

  type :: channel
    type(buffer) :: queue
  end type

  type :: rack
    type(channel) :: slots(1)
  end type

  type, abstract :: tool
    type(buffer) :: store
  end type

  type, extends(tool) :: hammer
  end type

  type :: reference
    real(8), pointer :: at(:) => null()
  end type

  type :: pointers
    type(reference) :: all(2)
  end type
  type(pointers) :: installed

  type :: model
    real(8) :: scale = 1
  contains
    procedure :: rate, run
  end type

  type, abstract :: equation
  contains
    procedure(slope), deferred :: derive
  end type

  type :: complaint
    character(:), allocatable :: text
  end type

  abstract interface
    subroutine maker(n, made, label, error)
      import :: model, complaint
      integer, intent(in) :: n
      class(model), allocatable, intent(out), optional :: made
      character(:), allocatable, intent(out) :: label
      type(complaint), allocatable, intent(out) :: error
    end subroutine

    subroutine slope(self, y, dy)
      import :: equation
      class(equation), intent(inout) :: self
      real(8), intent(in) :: y(:)
      real(8), intent(out) :: dy(:)
    end subroutine
  end interface
contains
  subroutine resize(self, n, value)
    class(grid), intent(inout) :: self
    integer, intent(in) :: n
    real(8), intent(in) :: value
    if (allocated(self%values)) deallocate (self%values)
    if (allocated(self%corner)) deallocate (self%corner)
    if (allocated(self%cells)) deallocate (self%cells)
    if (n == 0) return
    allocate (self%values(n), source=value)
    allocate (self%corner, self%cells(2))
    self%corner%number = n
  end subroutine

  type(grid) function solved(n)
    integer, intent(in) :: n
    call solved%resize(n, 2d0)
  end function

  subroutine steal(from, values)
    type(grid), intent(inout) :: from
    real(8), allocatable, intent(out) :: values(:)
    call move_alloc(from%values, values)
  end subroutine

  recursive subroutine show_local(watch)
    interface
      subroutine watch(it)
        import :: cell
        type(cell), intent(inout) :: it
      end subroutine
    end interface
    type(cell) :: local
    call watch(local)
  end subroutine

  subroutine lend(x)
    real(8), intent(in), target :: x(:)
    lent => x
  end subroutine

  subroutine point(self, x)
    type(pointers), intent(inout) :: self
    real(8), intent(in), target :: x(:)
    self%all(1)%at => self%all(2)%at
    self%all(2)%at => x
  end subroutine

  subroutine point_through(self, x)
    type(pointers), intent(inout) :: self
    real(8), intent(in), target :: x(:)
    call point(self, x(1:))
    if (x(1) < 0) error stop "negative"
  end subroutine

  subroutine install(given)
    type(pointers), intent(in) :: given
    installed = given
  end subroutine

  function tail(x)
    real(8), intent(in), target :: x(:)
    real(8), pointer :: tail(:)
    tail => x(2:)
  end function

  elemental subroutine release(self)
    type(buffer), intent(inout) :: self
    if (associated(self%at)) deallocate (self%at)
  end subroutine

  subroutine increase(it)
    type(buffer), allocatable, intent(inout) :: it
    if (.not. allocated(it)) allocate (it)
    if (.not. associated(it%at)) allocate (it%at(1), source=0d0)
    it%at = it%at + 1
  end subroutine

  real(8) function peek(it)
    class(buffer), allocatable, intent(in) :: it
    peek = it%at(1)
  end function

  ! Adds an element or drops the last, and copies none.
  subroutine stretch(all, count)
    type(channel), allocatable, intent(inout) :: all(:)
    integer, intent(in) :: count
    type(channel), allocatable :: longer(:)
    integer :: i
    if (count < 0) error stop "negative"
    if (.not. allocated(all)) allocate (all(0))
    allocate (longer(count))
    do i = 1, count
      if (i > size(all)) then
        allocate (longer(i)%queue%at(1), source=real(i, 8))
      else
        longer(i)%queue%at => all(i)%queue%at
        nullify (all(i)%queue%at)
      end if
    end do
    call move_alloc(longer, all)
  end subroutine

  real(8) function queued(all)
    type(channel), allocatable, intent(in) :: all(:)
    integer :: i
    queued = sum([(all(i)%queue%at(1), i=1, size(all))])
  end function

  subroutine add_cell(all)
    type(cell), allocatable, intent(inout) :: all(:)
    all = [all, cell(7)]
  end subroutine

  real(8) function stored(it)
    class(tool), allocatable, intent(in) :: it
    stored = it%store%at(1)
  end function

  subroutine sharpen(it)
    class(tool), allocatable, intent(inout) :: it
    if (.not. associated(it%store%at)) allocate (it%store%at(1), source=0d0)
    it%store%at = it%store%at + 1
  end subroutine

  subroutine renumber(it)
    type(cell), allocatable, intent(inout) :: it
    if (.not. allocated(it)) it = cell(1)
    it%number = -it%number
    if (it%number > 0) deallocate (it)
  end subroutine

  subroutine shift_field()
    if (allocated(field)) deallocate (field)
    allocate (field(-1:1), source=0d0)
  end subroutine

  subroutine shifted(a, lower)
    real(8), allocatable, intent(inout) :: a(:)
    integer, intent(out) :: lower
    if (.not. allocated(a)) allocate (a(0:2), source=1d0)
    lower = lbound(a, 1)
  end subroutine

  subroutine iterate(watch)
    procedure(term) :: watch
    real(8), allocatable :: x(:)
    integer :: i
    allocate (x(2))
    do i = 1, 3
      x = i
      x(1) = watch(x)
    end do
  end subroutine

  subroutine add(self, f)
    class(series), intent(inout) :: self
    procedure(term) :: f
    self%count = self%count + 1
    self%terms(self%count)%f => f
  end subroutine

  real(8) function total(self)
    class(series), intent(in) :: self
    integer :: i
    total = 0
    do i = 1, self%count
      total = total + self%terms(i)%f([1d0])
    end do
  end function

  subroutine choose(f)
    procedure(term) :: f
    chosen => f
  end subroutine

  real(8) function use_chosen()
    use_chosen = chosen([1d0])
  end function

  real(8) function rate(self, x)
    class(model), intent(in) :: self
    real(8), intent(in) :: x
    rate = self%scale*x
  end function

  real(8) function run(self)
    class(model), intent(in) :: self
    run = self%rate(2d0)
  end function

  function outcome(make, n) result(text)
    procedure(maker) :: make
    integer, intent(in) :: n
    character(:), allocatable :: text
    class(model), allocatable :: made
    type(complaint), allocatable :: error
    if (n > 0) call make(n, made, text, error)
    if (n <= 0) call make(n, label=text, error=error)
    if (.not. allocated(text)) text = "-"
    if (allocated(made)) text = text//repeat("*", int(made%run()))
    if (allocated(error)) text = text//error%text
  end function

  subroutine euler(system, y)
    class(equation), intent(inout) :: system
    real(8), intent(inout) :: y(:)
    real(8) :: dy(size(y))
    call system%derive(y, dy)
    y = y + dy
  end subroutine
end module
