torcc_layer(device PUBLIC torcc_kernel PRIVATE ${CMAKE_DL_LIBS})

# nvcc is run by hand, on the one CUDA file: CMake cannot ask it for C++20 before version 3.25.2.
set(nvcc_options -std=c++20 -ccbin ${CMAKE_CXX_COMPILER} --expt-relaxed-constexpr)

if(NOT DEFINED TORCC_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  set(refusal "no nvcc of CUDA 12 or later was found")
  if(CUDAToolkit_FOUND)
    # It refuses a host compiler that is newer than it knows.
    execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${nvcc_options} -E -x cu /dev/null
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    set(refusal "nvcc does not work with ${CMAKE_CXX_COMPILER}")
  endif()
  if(status STREQUAL "0")
    set(cuda_by_default ON)
  else()
    message(STATUS "Building without CUDA: ${refusal}")
  endif()
endif()
option(TORCC_CUDA "Build for NVIDIA GPUs too" ${cuda_by_default})
set(TORCC_CUDA_ARCHITECTURES "80;90" CACHE STRING "Compute capabilities; later GPUs compile the last one when they start")

if(TORCC_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  foreach(architecture IN LISTS TORCC_CUDA_ARCHITECTURES)
    list(APPEND nvcc_options -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  list(GET TORCC_CUDA_ARCHITECTURES -1 last)
  if(TORCC_WARNINGS_AS_ERRORS)
    list(APPEND nvcc_options -Werror=all-warnings)
  endif()
  # cuBLAS is not linked but loaded when a GPU is opened: it is large, and a machine without GPUs may lack it.
  add_custom_command(OUTPUT cuda_device.o DEPENDS cuda_device.cu DEPFILE cuda_device.d VERBATIM
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${nvcc_options} -gencode=arch=compute_${last},code=compute_${last}
      -O2 -Xcompiler=-fPIC,-Wall,-Wextra -I${PROJECT_SOURCE_DIR}/lib "-DTORCC_CUDA_LIBRARIES=\"${CUDAToolkit_LIBRARY_DIR}\""
      -MD -MF cuda_device.d -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda_device.cu -o ${CMAKE_CURRENT_BINARY_DIR}/cuda_device.o)
  target_sources(torcc_device PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cuda_device.o)
  set_source_files_properties(open.cpp PROPERTIES COMPILE_DEFINITIONS TORCC_CUDA)
  target_link_libraries(torcc_device PRIVATE CUDA::cudart_static)
endif()
