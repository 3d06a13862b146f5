#pragma once

#include <functional>
#include <vector>

#include "job/settings.hpp"

namespace torcc {

enum class Command { help, version, run, plan, import, inspect, bench, calibrate };

/// The synthetic problem of `bench`.
struct BenchSettings {
  Size occupied = 0, virtuals = 0, auxiliary = 0;
  int iterations = 3;
  double triples_seconds = 60;
  bool collectives = false;
};

/// What the command line and the job file ask for.
struct Request {
  Command command = Command::help;
  /// For `import` and `inspect`, `integrals` is the file to read.
  Settings settings;
  std::filesystem::path output;  ///< Of `import` and `calibrate`.
  /// The layouts that `plan` is asked about.
  std::vector<int> ranks{1};
  std::optional<int> ranks_per_node, threads;
  std::optional<double> node_watts;
  BenchSettings bench;
  /// The first thing wrong with the keys. It is not thrown, as the others may still say where results go.
  std::optional<std::string> fault;
};

inline constexpr Size job_file_limit = Size{1} << 20;
/// Gives a job file's bytes; it may stop anywhere past the limit.
using JobReader = std::function<std::string(const std::filesystem::path&)>;

/// Bad input if there is no command, or no job file, to speak of. It looks at no file but through `read`.
Request parse_request(const std::vector<std::string>& arguments, const JobReader& read);

std::string help_text();

}  // namespace torcc
