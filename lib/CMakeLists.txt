# One library a folder, from all of its sources. Each may use only the layers before it.
function(torcc_layer name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(torcc_${name} STATIC ${sources})
  target_include_directories(torcc_${name} PUBLIC ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(torcc_${name} ${ARGN})
endfunction()

foreach(layer core kernel device topology comm tensor plan store engine io methods orbitals job)
  add_subdirectory(${layer})
endforeach()
