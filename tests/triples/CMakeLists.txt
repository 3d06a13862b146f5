torcc_test(triples LINK torcc_engine torcc_methods hwy::hwy RANKS 2 NODES 3)
target_compile_options(test_triples PRIVATE -O2)  # for the slow twin
