torcc_layer(tensor PUBLIC torcc_core)
