cmake_minimum_required(VERSION 3.20)
project(silvic LANGUAGES CXX)

option(SILVIC_WERROR "Treat compiler warnings as errors" OFF)
option(SILVIC_PROBES "Add what only tests need: ways into the core, and the code for any GPU" OFF)
option(SILVIC_PYTHON "Build the extension module as well as the core library" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Much of a file's time goes into the headers that it shares with the others, so each target is
# compiled as one unit. Names in the unnamed namespaces of different files must therefore differ.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(MSVC)
  message(FATAL_ERROR "On Windows, build with MinGW-w64's gcc 12 or later. See docs/installing.md.")
endif()
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <algorithm>
  #include <span>
  int main() { int a[1]{}; return *std::ranges::max_element(std::span(a)); }]] SILVIC_HAS_RANGES)
if(NOT SILVIC_HAS_RANGES)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} (${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}) "
          "lacks C++20's ranges. Use gcc 12, clang 16, Xcode 15 or later.")
endif()

# Models must not depend on the processor, so every operation rounds as written: no fused
# multiply-add and no fast-math. Without traps and errno, loops with a guarded division or a square
# root can vectorize.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-trapping-math -fno-math-errno)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${SILVIC_WERROR}>:-Werror>)
# gcc builds a tenth quicker if it collects its garbage only from 1 GB on.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)
if(MINGW)
  # There gcc aligns the stack to only 16 bytes, too few for AVX's aligned moves.
  add_compile_options(-Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
endif()

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
foreach(name jobs.h common.metal histogram.metal partition.metal)
  file(READ ${root}/metal/${name} text)
  string(APPEND metal_source "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/metal/${name})
endforeach()
configure_file(backend/metal/source.cpp.in metal_source.cpp @ONLY)
include(cuda.cmake)

find_package(Threads REQUIRED)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     backend/*.cpp data/*.cpp engine/*.cpp learner/*.cpp model/*.cpp numeric/*.cpp
     objective/*.cpp parallel/*.cpp)
# A GPU's folder is compiled only where the GPU can be used, or for the tests' stand-in for it.
# Otherwise its absent.cpp takes its place.
function(choose_sources folder is_usable)
  if(is_usable OR (SILVIC_PROBES AND NOT WIN32))
    list(FILTER core_sources EXCLUDE REGEX "/${folder}/absent\\.cpp$")
  else()
    list(FILTER core_sources EXCLUDE REGEX "/${folder}/[^/]*$")
    list(APPEND core_sources ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/absent.cpp)
  endif()
  set(core_sources ${core_sources} PARENT_SCOPE)
endfunction()
choose_sources(backend/metal "${APPLE}")
choose_sources(engine/cuda ${has_nvcc})
# The code that sets a fit up, drives a GPU, or stores models. -O1 builds it in half the time.
file(GLOB cold_sources CONFIGURE_DEPENDS
     backend/metal/*.cpp data/dataset.cpp data/layout.cpp engine/cuda/*.cpp engine/devices.cpp
     engine/self_test.cpp learner/booster.cpp learner/constraints.cpp model/ensemble.cpp
     model/lightgbm_*.cpp model/state.cpp model/tours.cpp model/tree.cpp numeric/isa.cpp
     objective/best_constant.cpp objective/given_derivatives.cpp)
set(hot_sources ${core_sources})
list(REMOVE_ITEM hot_sources ${cold_sources})
list(REMOVE_ITEM core_sources ${hot_sources})
add_library(silvic_cold OBJECT ${core_sources} ${cuda_sources}
            ${CMAKE_CURRENT_BINARY_DIR}/metal_source.cpp)
target_compile_options(silvic_cold PRIVATE -O1)
target_include_directories(silvic_cold PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${root})
add_library(silvic STATIC ${hot_sources} $<TARGET_OBJECTS:silvic_cold>
            platform/$<IF:$<BOOL:${WIN32}>,windows,posix>.cpp)
# Its system headers define macros such as `min`, which must not reach the other files.
set_source_files_properties(platform/windows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(silvic PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${root})
target_link_libraries(silvic PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# So that users need none of MinGW's libraries.
target_link_options(silvic INTERFACE $<$<BOOL:${MINGW}>:-static>)

if(NOT SILVIC_PYTHON)
  return()
endif()

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
if(NOT SILVIC_PROBES)
  list(FILTER binding_sources EXCLUDE REGEX "probes\\.cpp$")
endif()
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_compile_definitions(_core PRIVATE $<$<BOOL:${SILVIC_PROBES}>:SILVIC_PROBES>)
# Only glue is compiled here, and -O1 builds it in half the time.
target_compile_options(_core PRIVATE -O1)
target_link_libraries(_core PRIVATE silvic)
install(TARGETS _core LIBRARY DESTINATION sklearn_silvic)
