torcc_layer(topology PUBLIC torcc_core)
