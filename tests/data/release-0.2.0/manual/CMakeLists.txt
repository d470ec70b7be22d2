cmake_minimum_required(VERSION 3.19)
project(mine C)
find_package(Ferry 0.2 REQUIRED)          # with -DCMAKE_PREFIX_PATH=PREFIX
add_executable(sum sum.c)
target_link_libraries(sum Ferry::kernels)
