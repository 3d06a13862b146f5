# SimGrid has an MPI of its own, so these tests stay clear of the real one.
if(TARGET torcc_scaling)
  add_executable(test_scaling scaling_test.cpp)
  target_link_libraries(test_scaling PRIVATE torcc_scaling GTest::gtest_main)
  target_compile_options(test_scaling PRIVATE -O1)
  # A process has one simulation, so each test gets a process.
  include(GoogleTest)
  gtest_add_tests(TARGET test_scaling TEST_PREFIX scaling.)
endif()
