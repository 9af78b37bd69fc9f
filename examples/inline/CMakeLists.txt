cmake_minimum_required(VERSION 3.24)
project(names Fortran)
add_executable(app main.f90 names.f90)
