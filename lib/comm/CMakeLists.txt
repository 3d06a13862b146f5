torcc_layer(comm PUBLIC torcc_topology MPI::MPI_CXX Threads::Threads)
