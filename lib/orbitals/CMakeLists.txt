torcc_layer(orbitals PUBLIC torcc_engine torcc_io torcc_methods PRIVATE torcc_kernel torcc_plan PkgConfig::xxhash)
