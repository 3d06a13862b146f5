torcc_test(job LINK torcc_job RANKS 3)
