torcc_layer(plan PUBLIC torcc_tensor)
