#include "plan/gathering.hpp"

#include "core/precision.hpp"

namespace torcc {

Gathering::Gathering(const std::vector<Tensor>& tensors, Distributions& distributions, const Machine& machine)
    : team_size(machine.placement ? machine.placement->grid().along(across_nodes(*machine.placement)).size()
                                  : static_cast<int>(ceil_div(machine.ranks, machine.ranks_per_node))) {
  for (const Tensor& tensor : tensors) {
    starts.push_back(part_bytes);
    part_bytes += distributions.of(tensor.shape()).largest_part() * real_bytes;
  }
}

Transfers Gathering::transfers(const Placement& placement) const {
  const TeamPlan& team = placement.team(across_nodes(placement));
  Chain rounds;
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    if (team.index_of(rank) == 0) add_collective(team, rank, Collective::allgather, part_bytes, rounds);
  }
  return {{.chains = {rounds}, .ends_in_barrier = true}};
}

Dimensions across_nodes(const Placement& placement) {
  Dimensions dimensions = 0;
  for (int n = 0; n < placement.grid().dimensions(); ++n) dimensions |= placement.within_node(n) ? 0 : 1U << n;
  return dimensions;
}

}  // namespace torcc
