torcc_test(triples LINK torcc_engine torcc_methods hwy::hwy RANKS 2 NODES 3)
