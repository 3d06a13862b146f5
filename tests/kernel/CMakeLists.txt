torcc_test(kernel LINK torcc_kernel hwy::hwy)
