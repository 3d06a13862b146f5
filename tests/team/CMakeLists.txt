torcc_test(team RANKS 4 NODES 6 9 16 ON_TWO_NODES 8)
