torcc_layer(comm PUBLIC torcc_core MPI::MPI_CXX Threads::Threads)
