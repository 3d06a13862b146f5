#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "comm/world.hpp"
#include "plan/machine.hpp"

namespace torcc {

/// What the control groups of a process allow: the tightest limits of any that holds it.
struct CgroupLimits {
  std::optional<double> cpus, bytes;
};
/// For cgroup versions 1 and 2, from the /proc and /sys under `root`.
CgroupLimits cgroup_limits(const std::filesystem::path& root = "/");

/// The folder for tensors on disk, as the poorest node has it.
struct Scratch {
  std::filesystem::path folder;
  Size bytes_per_rank = 0;
  bool is_memory = false;
  std::string fault;  ///< Why it cannot be used, if so.
};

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

  // What job/equipment.hpp adds for a job.
  Rates rates;  ///< Never measured in the run itself, or plans would vary with the timing.
  bool calibrated = false;
  std::shared_ptr<const Placement> placement;
  std::shared_ptr<Device> device;
  std::string device_name = "cpu";
  Size device_bytes = 0, device_host_bytes = 0;  ///< For each rank.
  Scratch scratch;

  /// What a node's processes take before any tensor: libraries, MPI and BLAS buffers.
  [[nodiscard]] Size process_bytes() const;
  /// What that leaves of the ceiling; it may be negative.
  [[nodiscard]] Size spare_bytes() const { return memory - process_bytes(); }
  [[nodiscard]] Size spare_bytes_per_rank() const { return spare_bytes() / ranks_per_node; }
  /// The same nodes, but so many of them, and on no torus.
  [[nodiscard]] Resources on_nodes(int count) const;
};

/// Collective. Also sets this rank's number of threads. `memory` is the job's key.
Resources claim_resources(const World& world, std::optional<Size> memory);
/// Whatever is not given is as it would be on this machine.
Resources suppose_resources(int ranks, std::optional<int> ranks_per_node, std::optional<int> threads,
                            std::optional<Size> memory);

/// A launcher of another MPI starts each process as a job of its own.
struct ForeignLauncher {
  std::string message;
  bool first = false;  ///< Whether this is the one process that should say so.
};
std::optional<ForeignLauncher> foreign_launcher(const World& world);

}  // namespace torcc
