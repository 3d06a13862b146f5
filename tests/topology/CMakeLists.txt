torcc_test(topology LINK torcc_io)
