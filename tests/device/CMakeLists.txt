torcc_test(device LINK torcc_engine torcc_methods RANKS 2 NODES 2)
target_sources(test_device PRIVATE ../triples/problem.cpp)

# The tests that need a GPU, on their own, so that ctest shows whether they ran.
add_test(NAME gpu COMMAND test_device --gtest_filter=Gpu/*)
set_tests_properties(gpu PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests" TIMEOUT 300)
