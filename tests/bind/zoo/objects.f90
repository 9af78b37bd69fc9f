module objects
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: buried = 0

  type, bind(c) :: point
    real(c_double) :: x, y
  end type

  type :: vector
    real(8) :: parts(2) = 0
  contains
    procedure, private :: add, scaled
    generic :: operator(+) => add
    generic :: operator(*) => scaled
    procedure, nopass :: dimensions
  end type

  interface vector
    module procedure diagonal
  end interface

  type :: animal
    integer :: legs = 4
    type(vector) :: place
    integer, allocatable :: meals(:)
    integer, private :: secret = 5
  contains
    procedure :: sound => silence
    final :: bury
  end type

  type, extends(animal) :: dog
    logical :: is_good = .true.
  contains
    procedure :: sound => bark
  end type

  type :: node
    integer :: value = 0
    type(node), pointer :: next => null()
  end type
contains
  type(vector) function diagonal(length)
    real(8), intent(in) :: length
    diagonal%parts = length
  end function

  type(vector) function add(a, b)
    class(vector), intent(in) :: a, b
    add%parts = a%parts + b%parts
  end function

  type(vector) function scaled(a, factor)
    class(vector), intent(in) :: a
    real(8), intent(in) :: factor
    scaled%parts = a%parts*factor
  end function

  integer function dimensions()
    dimensions = 2
  end function

  function silence(self) result(text)
    class(animal), intent(in) :: self
    character(:), allocatable :: text
    text = "..."
  end function

  function bark(self) result(text)
    class(dog), intent(in) :: self
    character(:), allocatable :: text
    text = "woof"
  end function

  subroutine bury(self)
    type(animal), intent(inout) :: self
    buried = buried + 1
  end subroutine

  subroutine adopt(wants_dog, pet)
    logical, intent(in) :: wants_dog
    class(animal), allocatable, intent(out) :: pet
    if (wants_dog) allocate (dog :: pet)
  end subroutine

  function breed()
    class(animal), allocatable :: breed
    allocate (dog :: breed)
  end function

  real(8) function lengths(all)
    type(vector), intent(in) :: all(:)
    lengths = sum(all%parts(1))
  end function

  function fan(n)
    integer, intent(in) :: n
    type(vector), allocatable :: fan(:)
    integer :: i
    fan = [(diagonal(real(i, 8)), i=1, n)]
  end function

  type(point) function mirrored(p)
    type(point), intent(in) :: p
    mirrored = point(p%y, p%x)
  end function

  subroutine grow(list)
    type(node), intent(inout) :: list
    allocate (list%next)
    list%next%value = list%value + 1
  end subroutine

  subroutine prune(list)
    type(node), intent(inout) :: list
    deallocate (list%next)
  end subroutine
end module
