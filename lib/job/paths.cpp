#include "job/paths.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>

#include "core/error.hpp"
#include "core/process.hpp"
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
  refuse_overlap(key, output, "the calibration", settings.calibration);
  refuse_overlap(key, output, "the torus-map", settings.torus_map);
  std::error_code absent;
  if (!output.has_filename() || (fs::exists(output, absent) && !fs::is_regular_file(output, absent))) {
    fail(Status::bad_input, "{} = {} is a folder or a device; name a plain file", key, output.string());
  }
}

/// False, with errno set, on failure.
bool write_durably(const fs::path& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "w");
  if (file == nullptr) return false;
  const bool written = std::fputs(text.c_str(), file) >= 0 && std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  return std::fclose(file) == 0 && written;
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

int replace_file(const fs::path& path, const std::string& text) {
  std::error_code ignored;
  const fs::path target = fs::weakly_canonical(path, ignored);  // Keeps a symbolic link.
  const fs::path partial = target.parent_path() / fmt::format(".torcc-{}-{}.json", host_name(), gettid());
  if (write_durably(partial, text) && std::rename(partial.c_str(), target.c_str()) == 0) return 0;
  const int cause = errno;
  fs::remove(partial, ignored);
  return cause;
}

}  // namespace torcc
