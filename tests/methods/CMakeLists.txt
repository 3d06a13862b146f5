torcc_test(methods LINK torcc_methods torcc_engine NODES 2)
