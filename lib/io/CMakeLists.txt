find_package(ZLIB REQUIRED)
torcc_layer(io PUBLIC torcc_comm torcc_tensor PRIVATE torcc_kernel HDF5::HDF5 ZLIB::ZLIB PkgConfig::xxhash)
