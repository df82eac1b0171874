# Programs that use the core without Python, for other processors and for ThreadSanitizer.
cmake_minimum_required(VERSION 3.20)
project(native_tests LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(SILVIC_PYTHON OFF CACHE BOOL "")
set(SILVIC_CUDA OFF CACHE STRING "")
add_subdirectory(../../native native)

foreach(program fit_models stress_pool)
  add_executable(${program} ${program}.cpp)
  target_compile_options(${program} PRIVATE -ffp-contract=off)
  target_link_libraries(${program} silvic)
endforeach()
