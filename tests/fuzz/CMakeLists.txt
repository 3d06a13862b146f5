# libFuzzer targets. They are built only when named, and need clang; docs/import.md has the commands.
function(torcc_fuzzer name library)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

torcc_fuzzer(fcidump torcc_io)
torcc_fuzzer(job_file torcc_job)
