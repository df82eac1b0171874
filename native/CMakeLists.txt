cmake_minimum_required(VERSION 3.20)
project(silvic LANGUAGES CXX)

option(SILVIC_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Models must not depend on the processor, so every operation rounds as written: no fused
# multiply-add and no fast-math. Without traps, loops with a guarded division can vectorize.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-trapping-math)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${SILVIC_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     backend/*.cpp data/*.cpp learner/*.cpp model/*.cpp numeric/*.cpp objective/*.cpp
     parallel/*.cpp)
add_library(silvic STATIC ${core_sources})
target_include_directories(silvic PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(silvic PUBLIC Threads::Threads)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
# Only glue is compiled here, and -O1 builds it in half the time.
target_compile_options(_core PRIVATE -O1)
target_link_libraries(_core PRIVATE silvic)
install(TARGETS _core LIBRARY DESTINATION sklearn_silvic)
