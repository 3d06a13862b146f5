# bin/test-mpiexec starts the ranks of every test, and gives Open MPI the behaviour that the tests expect of MPICH.
add_library(torcc_fake_nodes MODULE EXCLUDE_FROM_ALL tests/openmpi/fake_nodes.cpp)
target_link_libraries(torcc_fake_nodes PRIVATE MPI::MPI_CXX)
if(TORCC_OPEN_MPI)
  add_dependencies(torcc torcc_fake_nodes)
  set(launcher_words "${PROJECT_SOURCE_DIR}/tests/openmpi/launch' '$<TARGET_FILE:torcc_fake_nodes>' '")
endif()
file(GENERATE OUTPUT bin/test-mpiexec CONTENT "#!/bin/sh\nexec '${launcher_words}${MPIEXEC_EXECUTABLE}' \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(MPIEXEC_EXECUTABLE ${PROJECT_BINARY_DIR}/bin/test-mpiexec)
