torcc_test(comm RANKS 5 NODES 3 ON_TWO_NODES 3)
