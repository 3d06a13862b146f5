# MPI, and the two libraries that must have been built with it.

# Debian's plain mpicxx is Open MPI's once ScaLAPACK is installed. One that comes earlier on the PATH, from a module or
# from conda, is the user's choice.
find_program(TORCC_FIRST_MPICXX NAMES mpicxx.mpich mpicxx NAMES_PER_DIR)
mark_as_advanced(TORCC_FIRST_MPICXX)
if(TORCC_FIRST_MPICXX MATCHES "\\.mpich$" AND NOT DEFINED MPI_CXX_COMPILER AND NOT DEFINED MPI_HOME)
  set(MPI_EXECUTABLE_SUFFIX .mpich CACHE STRING "Suffix of the MPI compilers and launcher")
endif()
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
check_cxx_symbol_exists(OPEN_MPI mpi.h TORCC_OPEN_MPI)
unset(CMAKE_REQUIRED_LIBRARIES)
if(TORCC_OPEN_MPI)
  set(mpi_name openmpi)
else()
  set(mpi_name mpich)
endif()

# Debian names each build after its MPI.
if(MPI_EXECUTABLE_SUFFIX AND NOT DEFINED HDF5_ROOT)
  find_program(HDF5_C_COMPILER_EXECUTABLE h5pcc${MPI_EXECUTABLE_SUFFIX})
endif()
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "torcc needs a parallel HDF5; set HDF5_ROOT to one that was built with this MPI")
endif()

# Debian's ScaLAPACK config file is broken.
find_library(SCALAPACK_LIBRARY NAMES scalapack-${mpi_name} scalapack NAMES_PER_DIR REQUIRED)
