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

  [[nodiscard]] bool is_path() const { return placeholder.starts_with("FILE"); }
};

/// Those of a job file, which are also flags of `run` and `plan`.
std::span<const Key> job_keys();
std::span<const Key> plan_flags();
std::span<const Key> import_flags();

/// The name that the fewest edits turn `word` into.
std::string_view nearest(std::string_view word, std::span<const std::string_view> names);

}  // namespace torcc
