find_package(ZLIB REQUIRED)
torcc_test(io LINK torcc_io torcc_kernel HDF5::HDF5 ZLIB::ZLIB RANKS 3 NODES 2)
