find_package(GTest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(torcc_test_support STATIC ${support_sources})
target_include_directories(torcc_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(torcc_test_support PUBLIC torcc_comm torcc_tensor GTest::gtest GTest::gmock)

function(torcc_mpi_test name layout environment)
  foreach(ranks IN LISTS ARGN)
    add_test(NAME ${name}.${ranks}-${layout}
      COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}.${ranks}-${layout} PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;${environment}" TIMEOUT 300)
  endforeach()
endfunction()

# One executable from all the sources of the calling folder. It runs on two threads, and on each count of ranks in
# RANKS (on one node), NODES (each a node of its own) and ON_TWO_NODES.
function(torcc_test name)
  cmake_parse_arguments(ARG "" "" "LINK;RANKS;NODES;ON_TWO_NODES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE torcc_test_support ${ARG_LINK})
  target_compile_definitions(test_${name} PRIVATE TORCC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(test_${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT OMP_NUM_THREADS=2 TIMEOUT 300)
  torcc_mpi_test(${name} ranks MPIR_CVAR_NOLOCAL=0 ${ARG_RANKS})
  torcc_mpi_test(${name} nodes MPIR_CVAR_NOLOCAL=1 ${ARG_NODES})
  torcc_mpi_test(${name} ranks-on-2-nodes MPIR_CVAR_NUM_CLIQUES=2 ${ARG_ON_TWO_NODES})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
