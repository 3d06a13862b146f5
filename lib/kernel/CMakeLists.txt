torcc_layer(kernel PUBLIC torcc_core OpenMP::OpenMP_CXX PRIVATE LAPACK::LAPACK hwy::hwy ${CMAKE_DL_LIBS})
