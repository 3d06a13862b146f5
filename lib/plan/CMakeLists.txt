torcc_layer(plan PUBLIC torcc_tensor torcc_kernel torcc_topology)
