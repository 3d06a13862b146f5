#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "plan/stage_plan.hpp"
#include "plan/transfers.hpp"

namespace torcc {

/// The gets of a rank that has a node to itself, in double precision and with no data. Like the rank's fetcher, it
/// takes a block once for each burst, and not at all while it has a fresh replica.
class Pulls {
 public:
  Pulls(const StagePlan& plan, Distributions& distributions, int rank);

  void add_block(const Tensor& tensor, const Block& stored) { add_block(source_of(tensor), stored); }
  /// The blocks that make up a panel of an operand. A triangular one has only its lower pieces.
  void add_panel(const std::vector<std::vector<MatrixTerm>>& terms, const Axis& first, Range first_groups,
                 const Axis& second, Range second_groups, bool triangular);
  void add_bytes(int owner, Size bytes) { bytes_by_owner_[owner] += bytes; }
  /// Ends the rank's burst, and appends one message for each owner.
  void move_to(Burst& burst);

  void mark_stale(const Tensor& tensor) { ++source_of(tensor).version; }
  void clear_replicas();

 private:
  using Place = const Distribution::Place*;
  struct Source {
    const Distribution* distribution = nullptr;
    bool is_replicated = false;
    /// How often the tensor has been written, and that count when each replica was fetched.
    int version = 0;
    std::unordered_map<Place, int> replicas;
    std::unordered_set<Place> in_burst;
  };
  Source& source_of(const Tensor& tensor);
  void add_block(Source& source, const Block& stored);
  /// Whether a replica saves the get.
  bool has_replica(Source& source, Place place, Size elements);

  Distributions* distributions_;
  int rank_;
  Size replica_bytes_, used_bytes_ = 0;
  std::map<Tensor, Source> sources_;
  std::map<int, Size> bytes_by_owner_;
};

}  // namespace torcc
