! The bind(c) wrappers that one would write without a generator.
module peer
  use, intrinsic :: iso_c_binding
  use kernels
  implicit none

  type :: box
    class(counter), allocatable :: object
  end type

  interface
    type(c_ptr) function malloc(bytes) bind(c)
      import
      integer(c_size_t), value :: bytes
    end function
  end interface
contains
  real(c_double) function peer_ends(x) bind(c)
    real(c_double), intent(in) :: x(:)
    peer_ends = ends(x)
  end function

  real(c_double) function peer_scaled(x, by) bind(c)
    real(c_double), value :: x
    real(c_double), intent(in), optional :: by
    peer_scaled = scaled(x, by)
  end function

  type(c_ptr) function peer_label(address, length) bind(c)
    type(c_ptr), value :: address
    integer(c_size_t), value :: length
    character(length), pointer :: text
    call c_f_pointer(address, text)
    peer_label = c_string(label(text))
  end function

  type(c_ptr) function c_string(text)
    character(*), intent(in) :: text
    character(len(text) + 1), pointer :: copy
    c_string = malloc(len(text, c_size_t) + 1)
    call c_f_pointer(c_string, copy)
    copy(:len(text)) = text
    copy(len(text) + 1:) = c_null_char
  end function

  type(c_ptr) function peer_create() bind(c)
    type(box), pointer :: handle
    allocate (handle)
    allocate (handle%object)
    peer_create = c_loc(handle)
  end function

  subroutine peer_add(address, x) bind(c)
    type(c_ptr), value :: address
    real(c_double), value :: x
    type(box), pointer :: handle
    call c_f_pointer(address, handle)
    call handle%object%add(x)
  end subroutine
end module
