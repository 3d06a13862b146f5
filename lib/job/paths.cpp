#include "job/paths.hpp"

#include <cstring>
#include <fstream>

#include "core/error.hpp"
#include "job/request.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;

/// Through links of either kind, and for files that do not exist yet.
bool same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return fs::equivalent(one, other, ignored) || (!resolved(one).empty() && resolved(one) == resolved(other));
}

void refuse_overlap(const char* key, const fs::path& output, const char* what, const std::optional<fs::path>& other) {
  if (!other || !same_file(output, *other)) return;
  fail(Status::bad_input, "{0} = {1} would overwrite {2}; give {0} a path of its own", key, output.string(), what);
}

void refuse_inputs(const char* key, const fs::path& output, const Settings& settings) {
  refuse_overlap(key, output, "the job file", settings.job);
  refuse_overlap(key, output, "the integrals", settings.integrals);
  refuse_overlap(key, output, "the guess", settings.guess);
  std::error_code absent;
  if (!output.has_filename() || (fs::exists(output, absent) && !fs::is_regular_file(output, absent))) {
    fail(Status::bad_input, "{} = {} is a folder or a device; name a plain file", key, output.string());
  }
}

}  // namespace

std::string read_job_file(const fs::path& path) {
  std::string text(job_file_limit + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    fail(Status::bad_input, "cannot read the job file {}: {}", path.string(), std::strerror(errno));
  }
  return text.substr(0, file.gcount());
}

void check_results_path(const Settings& settings) {
  refuse_inputs("results", settings.results, settings);
  refuse_overlap("results", settings.results, "the checkpoint", settings.checkpoint);
  char first = '{';
  std::ifstream(settings.results) >> first;
  if (first != '{') {
    fail(Status::bad_input, "results = {} would overwrite a file that holds no results; move it, or name another",
         settings.results.string());
  }
}

void check_checkpoint_path(const Settings& settings) {
  if (settings.checkpoint) refuse_inputs("checkpoint", *settings.checkpoint, settings);
}

}  // namespace torcc
