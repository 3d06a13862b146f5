torcc_layer(plan PUBLIC torcc_tensor torcc_device torcc_topology)
