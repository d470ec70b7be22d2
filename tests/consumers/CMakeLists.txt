cmake_minimum_required(VERSION 3.19)
project(consumers CXX Fortran)

find_package(Ferry 0.2 REQUIRED)
find_package(MPI REQUIRED COMPONENTS Fortran)

add_executable(from_cpp solve.cpp)
target_link_libraries(from_cpp Ferry::solver)

add_executable(from_fortran solve.f90)
target_link_libraries(from_fortran Ferry::solver MPI::MPI_Fortran)
