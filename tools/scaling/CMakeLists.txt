pkg_check_modules(simgrid IMPORTED_TARGET simgrid)
if(NOT simgrid_FOUND)
  message(STATUS "The scaling study is left out, as it needs SimGrid")
  return()
endif()

add_library(torcc_scaling STATIC sampling.cpp simulated_torus.cpp replay.cpp)
target_include_directories(torcc_scaling PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(torcc_scaling PUBLIC torcc_plan torcc_methods PRIVATE PkgConfig::simgrid)

add_executable(torcc-simulate main.cpp)
target_link_libraries(torcc-simulate PRIVATE torcc_scaling Boost::program_options nlohmann_json::nlohmann_json)
