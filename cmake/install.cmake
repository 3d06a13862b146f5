# What `cmake --install` and `cpack` deliver.
include(GNUInstallDirs)

# So that it finds the libraries that it was built with, whatever modules are loaded.
set_target_properties(torcc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS torcc)
install(FILES README.md CHANGELOG.md CITATION.cff LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(data ${CMAKE_INSTALL_DATADIR}/torcc)
install(DIRECTORY jobscripts DESTINATION ${data} USE_SOURCE_PERMISSIONS)
install(DIRECTORY input DESTINATION ${data} FILES_MATCHING PATTERN *.xyz PATTERN water.ini PATTERN water.h5)
install(FILES tools/pyproject.toml DESTINATION ${data}/tools)
install(DIRECTORY tools/torcc DESTINATION ${data}/tools PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_VENDOR "the torcc developers")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION "Coupled-cluster energies over RHF, UHF and ROHF references, on one node or on many.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")

# A Debian package can depend only on Debian's libraries.
if(MPI_EXECUTABLE_SUFFIX AND EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  string(REPLACE openmpi openmpi-bin CPACK_DEBIAN_PACKAGE_DEPENDS ${mpi_name})  # the launcher
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0-openmp)
endif()
include(CPack)
