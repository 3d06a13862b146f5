#pragma once

#include <span>
#include <string_view>

#include "job/request.hpp"

namespace torcc {

/// A key's value as the user gave it.
struct Entry {
  std::string key, value;
  std::string origin;            ///< For messages, as "job.ini, line 3".
  std::filesystem::path folder;  ///< What a path in it is relative to.
};

struct Key {
  std::string_view name, placeholder, help;
  /// Bad input, saying what is needed, if the value will not do.
  void (*apply)(const Entry&, Request&);

  [[nodiscard]] bool is_path() const { return placeholder.starts_with("FILE") || placeholder == "FOLDER"; }
  [[nodiscard]] bool is_switch() const { return placeholder.empty(); }
};

/// Those of a job file, which are also flags of `run` and `plan`.
std::span<const Key> job_keys();
std::span<const Key> plan_flags();
std::span<const Key> import_flags();
std::span<const Key> bench_flags();
std::span<const Key> calibrate_flags();
/// The names of the job keys that those two commands take as well.
std::span<const std::string_view> bench_job_keys();
std::span<const std::string_view> calibrate_job_keys();

/// The name that the fewest edits turn `word` into.
std::string_view nearest(std::string_view word, std::span<const std::string_view> names);

}  // namespace torcc
