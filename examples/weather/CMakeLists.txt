cmake_minimum_required(VERSION 3.21)
project(weather C)

add_library(weather chill.c)
target_link_libraries(weather PUBLIC m)

foreach(program forecast windchill)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE weather)
endforeach()
