program main
  use names
  print '(a)', data_file('runs   ', '  first  ')
end program
