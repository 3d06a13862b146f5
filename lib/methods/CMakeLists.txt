torcc_layer(methods PUBLIC torcc_tensor)
