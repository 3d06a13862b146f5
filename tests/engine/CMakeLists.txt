torcc_test(engine LINK torcc_engine torcc_methods RANKS 2 5 NODES 3 ON_TWO_NODES 4)
