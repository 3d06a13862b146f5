#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "comm/world.hpp"

namespace torcc {

/// What the control groups of a process allow: the tightest limits of any that holds it.
struct CgroupLimits {
  std::optional<double> cpus, bytes;
};
/// For cgroup versions 1 and 2, from the /proc and /sys under `root`.
CgroupLimits cgroup_limits(const std::filesystem::path& root = "/");

/// The ranks, their threads and their memory: real ones, or those that `plan` is asked about.
struct Resources {
  int ranks = 1, nodes = 1;
  int ranks_per_node = 1;       ///< The most on any.
  int threads = 1;              ///< The most in any rank.
  bool oversubscribed = false;  ///< Whether some host has more threads than cores.
  Size memory = 0;              ///< The ceiling on a node.
  std::string memory_source;
  /// The room in /dev/shm, if tensors will lie there.
  std::optional<Size> shared_memory;
  Size measured_rank_bytes = 0;  ///< Resident at start-up, as an MPI for a fast network may take far more than usual.
  double gemm_rate = 0;          ///< Operations a second of one rank, in fp64.

  /// What a node's processes take before any tensor: libraries, MPI and BLAS buffers.
  [[nodiscard]] Size process_bytes() const;
  /// The same nodes, but so many of them.
  [[nodiscard]] Resources on_nodes(int count) const;
};

/// Collective. Also sets this rank's number of threads. `memory` is the job's key.
Resources claim_resources(const World& world, std::optional<Size> memory);
/// Whatever is not given is as it would be on this machine.
Resources suppose_resources(int ranks, std::optional<int> ranks_per_node, std::optional<int> threads,
                            std::optional<Size> memory);

std::string host_name();

/// A launcher of another MPI starts each process as a job of its own.
struct ForeignLauncher {
  std::string message;
  bool first = false;  ///< Whether this is the one process that should say so.
};
std::optional<ForeignLauncher> foreign_launcher(const World& world);

}  // namespace torcc
