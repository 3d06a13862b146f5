#pragma once

#include <vector>

#include "plan/machine.hpp"
#include "topology/team_plan.hpp"

namespace torcc {

/// Messages between ranks. Each rank starts its own together, and then waits for them.
struct Burst {
  /// Whether the receivers get the data, with no help from the senders.
  bool one_sided = false;
  std::vector<Message> messages;
};

/// Bursts, one after another.
using Chain = std::vector<Burst>;

/// What ranks do at once: their arithmetic and their parts of each chain. A rank then goes on by itself, unless there
/// is a barrier.
struct LinePhase {
  std::vector<Chain> chains;
  std::vector<double> flops;  ///< By rank; empty if there is no arithmetic.
  bool ends_in_barrier = false;
};

/// All that a line makes all ranks do, in order, as plain data.
using Transfers = std::vector<LinePhase>;

/// Adds the rounds of a collective in the team of the rank `member`, as the cost model chooses them, to those of other
/// teams.
void add_collective(const TeamPlan& team, int member, Collective collective, Size block, Chain& chain);

}  // namespace torcc
