#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/size.hpp"
#include "kernel/reduction_model.hpp"
#include "plan/rates.hpp"

namespace torcc {

class Device;
class Placement;

/// How the work of a product is shared out.
enum class Backend {
  threads,    ///< Tasks on the threads of one rank.
  rma,        ///< Ranks pull panels with one-sided MPI or, on a torus, pass them between neighbours.
  scalapack,  ///< Block-cyclic panels, multiplied by the PBLAS.
};

/// Where tensors go that do not fit in memory.
struct Disk {
  std::string folder;
  Size bytes_per_rank = 0;
};

/// What a plan is made for.
struct Machine {
  int ranks = 1, ranks_per_node = 1;
  /// For each rank's tensors and buffers, a stage's own bytes included: the process itself is not counted.
  Size bytes_per_rank = Size{1} << 30;
  /// More that each rank may use, but not for windows, as the node's shared memory is full.
  Size unshared_bytes = 0;
  int threads = 1;  ///< Of each rank.
  Backend backend = Backend::rma;
  std::optional<Technique> reduction;  ///< Among threads, if the model is not to choose.
  std::optional<Disk> disk;
  Size device_bytes = 0;           ///< Of each rank's GPU, if it uses one.
  std::shared_ptr<Device> device;  ///< This rank's. Null in a plan that is not run.
  /// The ranks on a torus, if one is known.
  std::shared_ptr<const Placement> placement;
  Rates rates;

  /// Whether some blocks are on other nodes.
  [[nodiscard]] bool has_nodes() const { return ranks > ranks_per_node; }
  /// Whether some blocks are out of reach of loads.
  [[nodiscard]] bool fetches() const { return has_nodes() || disk.has_value(); }
};

}  // namespace torcc
