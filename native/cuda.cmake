# Compiles the kernels in cuda/ if there is an nvcc that can, and sets `cuda_sources` to what embeds
# them. The host reaches the driver at run time, so nothing is linked.
set(SILVIC_CUDA AUTO CACHE STRING "Build the CUDA kernels in: ON, OFF, or AUTO if nvcc works")
set(has_nvcc FALSE)
set(toolkit_version 12)
set(cuda_sources ${CMAKE_CURRENT_BINARY_DIR}/cuda_image.cpp)

if(SILVIC_CUDA)
  find_program(SILVIC_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  set(nvcc ${SILVIC_NVCC} --options-file ${root}/cuda/nvcc.flags -ccbin ${CMAKE_CXX_COMPILER}
      -I${CMAKE_CURRENT_SOURCE_DIR} -I${root})
  # This fails for a toolkit that lacks C++20, or that doesn't know the C++ compiler.
  execute_process(COMMAND ${nvcc} -x cu -arch=sm_90 --ptx ${root}/cuda/remote.hpp -o cuda_trial.ptx
                  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                  RESULT_VARIABLE failure OUTPUT_VARIABLE complaint ERROR_VARIABLE complaint)
  if(NOT failure)
    set(has_nvcc TRUE)
  elseif(NOT SILVIC_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "The CUDA kernels need nvcc 12 or later: ${SILVIC_NVCC}\n${complaint}")
  elseif(SILVIC_NVCC)
    message(WARNING "Building without CUDA, since ${SILVIC_NVCC} fails:\n${complaint}")
  endif()
endif()

if(has_nvcc)
  execute_process(COMMAND ${SILVIC_NVCC} --version OUTPUT_VARIABLE banner)
  string(REGEX MATCH "release ([0-9]+)" banner "${banner}")
  set(toolkit_version ${CMAKE_MATCH_1})
  # The driver compiles the PTX for any GPU that has no code here.
  add_custom_command(
    OUTPUT cuda_image.h
    COMMAND ${nvcc} $<$<BOOL:${SILVIC_WERROR}>:--Werror=all-warnings> --fatbin
            -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_75,code=sm_75
            -gencode=arch=compute_75,code=sm_80 -gencode=arch=compute_75,code=sm_90
            -MD -MF cuda_image.d -MT cuda_image.h ${root}/cuda/kernels.cu -o cuda_image.fatbin
    COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/engine/cuda/embed.cmake
    DEPENDS ${root}/cuda/kernels.cu ${root}/cuda/nvcc.flags
    DEPFILE cuda_image.d
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND cuda_sources ${CMAKE_CURRENT_BINARY_DIR}/cuda_image.h)
endif()
configure_file(engine/cuda/image.cpp.in cuda_image.cpp @ONLY)
