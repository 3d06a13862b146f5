# Everything that torcc needs to build and to run its tests, from conda-forge. docs/building.md has the commands.
name: torcc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - mpich
  - hdf5=*=mpi_mpich*
  - scalapack
  - openblas=*=openmp*
  - libboost-devel
  - fmt
  - nlohmann_json
  - libhwy
  - libhwloc
  - libxml2-devel # named by hwloc.pc
  - xxhash
  - zlib
  - gtest
  - gmock
  - python=3.12
