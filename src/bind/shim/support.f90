!--- linklens_box
  ! What every handle of an extensible or sequence type points to.
  type :: linklens_box
    class(*), pointer :: object => null()
    logical :: owns = .false.
  end type
!--- linklens_any
  ! A value for a class(*) argument.
  type, bind(c) :: linklens_any
    integer(c_int) :: tag
    type(c_ptr) :: data
    integer(c_size_t) :: length
  end type

  ! Unlike type(c_ptr) itself, this can be named in SELECT TYPE.
  type :: linklens_opaque
    type(c_ptr) :: address
  end type
!--- linklens_any_array
  ! Contiguous values for an array of class(*).
  type, bind(c) :: linklens_any_array
    integer(c_int) :: tag
    type(c_ptr) :: data
    integer(c_size_t) :: length, extents(7)
  end type
!--- linklens_find
  ! Gives the procedure that is to stand for a binding of the object with this origin.
  abstract interface
    pure type(c_funptr) function linklens_finder(origin, number) bind(c)
      import
      integer(c_int64_t), intent(in) :: origin
      integer(c_int), value :: number
    end function
  end interface
  procedure(linklens_finder), pointer :: linklens_find => null()
!--- linklens_slots
  ! The C functions behind the trampolines for one interface.
  type :: linklens_slots
    type(c_funptr) :: address(SLOTS) = c_null_funptr
    integer(c_int64_t) :: last_given(SLOTS) = 0
    logical :: is_kept(SLOTS) = .false.
    ! Room for a pthread_mutex_t, which on Linux starts as zeros.
    integer(c_int64_t) :: mutex(8) = 0
  end type

  interface
    integer(c_int) function linklens_lock(mutex) bind(c, name="pthread_mutex_lock")
      import
      integer(c_int64_t), intent(inout) :: mutex(*)
    end function
    integer(c_int) function linklens_unlock(mutex) bind(c, name="pthread_mutex_unlock")
      import
      integer(c_int64_t), intent(inout) :: mutex(*)
    end function
  end interface
!--- linklens_unknown
  ! Stands for a bound that the library computes from its own variables.
  integer :: linklens_unknown = 1
!--- linklens_malloc
  interface
    type(c_ptr) function linklens_malloc(bytes) bind(c, name="malloc")
      import
      integer(c_size_t), value :: bytes
    end function
  end interface
!--- linklens_free
  interface
    subroutine linklens_free(address) bind(c, name="free")
      import
      type(c_ptr), value :: address
    end subroutine
  end interface
!=== linklens_memory
  type(c_ptr) function linklens_memory(bytes) result(address)
    integer(c_size_t), intent(in) :: bytes
    address = linklens_malloc(max(bytes, 1_c_size_t))
    if (.not. c_associated(address)) error stop "out of memory"
  end function
!=== linklens_give
  ! Copies a string to memory that C frees.
  subroutine linklens_give(text, address, length)
    character(len=*), intent(in) :: text
    type(c_ptr), intent(out) :: address
    integer(c_size_t), intent(out), optional :: length
    character(len=len(text, c_size_t) + 1), pointer :: copy
    address = linklens_memory(len(text, c_size_t) + 1)
    call c_f_pointer(address, copy)
    copy(:len(text, c_size_t)) = text
    copy(len(text, c_size_t) + 1:) = c_null_char
    if (present(length)) length = len(text, c_size_t)
  end subroutine
!=== linklens_take
  ! Copies a string that C made, and frees it.
  subroutine linklens_take(address, length, text)
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: length
    character(len=:), allocatable, intent(out) :: text
    character(len=length), pointer :: from
    text = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, from)
    text = from
    call linklens_free(address)
  end subroutine
!=== linklens_address
  ! C_LOC takes nothing polymorphic, but a pointer to it begins with its address.
  type(c_ptr) function linklens_address(object) result(address)
    class(*), target :: object
    type(linklens_box) :: box
    box%object => object
    address = transfer(box, c_null_ptr)
  end function
!=== linklens_move
  ! Objects are lent to an array byte for byte, so that nothing is copied in depth or finalised.
  subroutine linklens_move(from, to, bytes)
    type(c_ptr), intent(in) :: from, to
    integer(c_size_t), intent(in) :: bytes
    integer(c_int8_t), pointer :: source(:), copy(:)
    call c_f_pointer(from, source, [bytes])
    call c_f_pointer(to, copy, [bytes])
    copy = source
  end subroutine
!=== linklens_swap
  ! Moves an object into an allocatable, and leaves a blank to be finalised in its place.
  subroutine linklens_swap(one, other, bytes)
    type(c_ptr), intent(in) :: one, other
    integer(c_size_t), intent(in) :: bytes
    type(c_ptr) :: spare
    spare = linklens_memory(bytes)
    call linklens_move(one, spare, bytes)
    call linklens_move(other, one, bytes)
    call linklens_move(spare, other, bytes)
    call linklens_free(spare)
  end subroutine
!=== linklens_slot
  ! The slot that already has this function, or else the one that was given out longest ago.
  ! One whose function the library may have stored is never given to another.
  recursive integer function linklens_slot(slots, address, is_kept) result(slot)
    type(linklens_slots), intent(inout), target :: slots
    type(c_funptr), intent(in) :: address
    logical(c_bool), intent(in) :: is_kept
    if (linklens_lock(slots%mutex) /= 0) error stop "cannot lock the table of callbacks"
    do slot = SLOTS, 1, -1
      if (c_associated(slots%address(slot), address)) exit
    end do
    if (slot == 0) slot = minloc(slots%last_given, 1, mask=.not. slots%is_kept)
    if (slot > 0) then
      if (.not. c_associated(slots%address(slot), address)) slots%address(slot) = address
      slots%last_given(slot) = maxval(slots%last_given) + 1
      slots%is_kept(slot) = slots%is_kept(slot) .or. is_kept
    end if
    if (linklens_unlock(slots%mutex) /= 0) error stop "cannot unlock the table of callbacks"
    if (slot == 0) error stop "the library may hold only SLOTS different functions of C for one interface"
  end function
!=== linklens_unpack
  subroutine linklens_unpack(from, object)
    type(linklens_any), intent(in) :: from
    class(*), pointer, intent(out) :: object
    integer(c_int32_t), pointer :: integer4
    integer(c_int64_t), pointer :: integer8
    real(c_float), pointer :: real4
    real(c_double), pointer :: real8
    complex(c_float_complex), pointer :: complex4
    complex(c_double_complex), pointer :: complex8
    logical(4), pointer :: logical4
    character(len=from%length), pointer :: text
    type(linklens_opaque), pointer :: opaque
    type(linklens_box), pointer :: box
    nullify (object)
    select case (from%tag)
    case (1); call c_f_pointer(from%data, integer4); object => integer4
    case (2); call c_f_pointer(from%data, integer8); object => integer8
    case (3); call c_f_pointer(from%data, real4); object => real4
    case (4); call c_f_pointer(from%data, real8); object => real8
    case (5); call c_f_pointer(from%data, complex4); object => complex4
    case (6); call c_f_pointer(from%data, complex8); object => complex8
    case (7); call c_f_pointer(from%data, logical4); object => logical4
    case (8); call c_f_pointer(from%data, text); object => text
    case (9); call c_f_pointer(from%data, opaque); object => opaque
    case (10); call c_f_pointer(from%data, box); object => box%object
    end select
  end subroutine
!=== linklens_pack
  type(linklens_any) function linklens_pack(object) result(to)
    class(*), target :: object
    to = linklens_any(0, c_null_ptr, 0)
    select type (object)
    type is (integer(c_int32_t)); to%tag = 1; to%data = c_loc(object)
    type is (integer(c_int64_t)); to%tag = 2; to%data = c_loc(object)
    type is (real(c_float)); to%tag = 3; to%data = c_loc(object)
    type is (real(c_double)); to%tag = 4; to%data = c_loc(object)
    type is (complex(c_float_complex)); to%tag = 5; to%data = c_loc(object)
    type is (complex(c_double_complex)); to%tag = 6; to%data = c_loc(object)
    type is (logical(4)); to%tag = 7; to%data = c_loc(object)
    type is (character(len=*)); to%tag = 8; to%data = c_loc(object); to%length = len(object)
    type is (linklens_opaque); to%tag = 9; to%data = c_loc(object)
    end select
  end function
!=== linklens_unpack_RANK
  subroutine linklens_unpack_RANK(from, array)
    type(linklens_any_array), intent(in) :: from
    class(*), pointer, intent(out) :: array(..)
    integer(c_int32_t), pointer :: integer4(..)
    integer(c_int64_t), pointer :: integer8(..)
    real(c_float), pointer :: real4(..)
    real(c_double), pointer :: real8(..)
    complex(c_float_complex), pointer :: complex4(..)
    complex(c_double_complex), pointer :: complex8(..)
    logical(4), pointer :: logical4(..)
    character(len=from%length), pointer :: text(..)
    nullify (array)
    select case (from%tag)
    case (1); call c_f_pointer(from%data, integer4, from%extents(:RANK)); array => integer4
    case (2); call c_f_pointer(from%data, integer8, from%extents(:RANK)); array => integer8
    case (3); call c_f_pointer(from%data, real4, from%extents(:RANK)); array => real4
    case (4); call c_f_pointer(from%data, real8, from%extents(:RANK)); array => real8
    case (5); call c_f_pointer(from%data, complex4, from%extents(:RANK)); array => complex4
    case (6); call c_f_pointer(from%data, complex8, from%extents(:RANK)); array => complex8
    case (7); call c_f_pointer(from%data, logical4, from%extents(:RANK)); array => logical4
    case (8); call c_f_pointer(from%data, text, from%extents(:RANK)); array => text
    end select
  end subroutine
