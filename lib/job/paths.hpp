#pragma once

#include "job/settings.hpp"

namespace torcc {

// These three look at the file system, and report what they find as bad input.

/// A job file's bytes, as a JobReader gives them.
std::string read_job_file(const std::filesystem::path& path);
/// Writing the results must destroy nothing but earlier results.
void check_results_path(const Settings& settings);
/// The checkpoint must not be one of the job's inputs.
void check_checkpoint_path(const Settings& settings);

/// Atomically and durably. Returns errno on failure, and otherwise 0.
int replace_file(const std::filesystem::path& path, const std::string& text);

}  // namespace torcc
