torcc_test(plan LINK torcc_plan torcc_methods)
