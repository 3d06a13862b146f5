torcc_layer(core PUBLIC fmt::fmt)
