torcc_layer(job PUBLIC torcc_engine torcc_io torcc_methods torcc_orbitals
  PRIVATE torcc_kernel Boost::program_options nlohmann_json::nlohmann_json PkgConfig::hwloc)
set_source_files_properties(results.cpp PROPERTIES COMPILE_DEFINITIONS TORCC_VERSION="${PROJECT_VERSION}")
