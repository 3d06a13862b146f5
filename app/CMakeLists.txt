add_executable(torcc main.cpp)
target_link_libraries(torcc PRIVATE torcc_job)
