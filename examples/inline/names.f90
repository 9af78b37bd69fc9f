module names
contains
  function data_file(folder, name) result(path)
    character(*), intent(in) :: folder, name
    character(:), allocatable :: path
    path = trim(folder)//'/'//trim(adjustl(name))
    if (index(name, '.') == 0) path = path//'.dat'
  end function
end module
