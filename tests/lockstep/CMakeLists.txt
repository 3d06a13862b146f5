torcc_test(lockstep LINK torcc_engine torcc_methods RANKS 2 NODES 6 8 ON_TWO_NODES 4)
