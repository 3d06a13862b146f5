torcc_layer(engine PUBLIC torcc_store torcc_kernel PRIVATE ${SCALAPACK_LIBRARY} LAPACK::LAPACK)
