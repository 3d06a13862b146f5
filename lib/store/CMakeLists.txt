torcc_layer(store PUBLIC torcc_plan torcc_comm)
