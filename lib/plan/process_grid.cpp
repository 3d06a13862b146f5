#include "plan/process_grid.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "topology/placement.hpp"

namespace torcc {

ProcessGrid::ProcessGrid(std::shared_ptr<const Placement> placement, ByAxis<Dimensions> dimensions)
    : placement_(std::move(placement)), dimensions_(dimensions) {
  const auto side = [&](Dimensions chosen) { return placement_->grid().along(chosen).size(); };
  sides_ = {side(dimensions.rows), side(dimensions.columns), side(dimensions.depth)};
}

ByAxis<int> ProcessGrid::place(int rank) const {
  if (!placement_) return {rank / sides_.columns, rank % sides_.columns, 0};
  const auto along = [&](Dimensions chosen) {
    return placement_->grid().index_along(chosen, placement_->index_of(rank));
  };
  return {along(dimensions_.rows), along(dimensions_.columns), along(dimensions_.depth)};
}

std::vector<ProcessGrid> ProcessGrid::all_of(const Machine& machine, bool stationary_right) {
  std::vector<ProcessGrid> grids;
  if (machine.backend == Backend::scalapack) {
    for (int rows = 1; rows <= (stationary_right ? 1 : machine.ranks); ++rows) {
      if (machine.ranks % rows == 0) grids.emplace_back(rows, machine.ranks / rows);
    }
    return grids;
  }
  // Of the ways to share out the links that give the same sides, one is enough.
  grids.emplace_back(machine.placement, ByAxis<Dimensions>{});
  for (int dimension = 0; dimension < machine.placement->grid().dimensions(); ++dimension) {
    const Dimensions next = 1U << dimension;
    std::set<ByAxis<int>> seen;
    const auto offer = [&](ByAxis<Dimensions> dimensions) {
      const ProcessGrid grid(machine.placement, dimensions);
      if (seen.insert(grid.sides()).second || machine.placement->within_node(dimension)) grids.push_back(grid);
    };
    for (const ProcessGrid& grid : std::exchange(grids, {})) {
      const auto [rows, columns, depth] = grid.dimensions_;
      if (!stationary_right) offer({rows | next, columns, depth});
      offer({rows, columns | next, depth});
      offer({rows, columns, depth | next});
    }
  }
  return grids;
}

Size largest_panel(const Machine& machine) {
  if (machine.device_bytes > 0) return Size{1} << 26;
  return Size{1} << (runs_in_lockstep(machine) && machine.backend != Backend::scalapack ? 28 : 22);
}

bool runs_in_lockstep(const Machine& machine) {
  if (machine.device_bytes > 0) return false;
  if (machine.backend == Backend::scalapack) return true;
  if (!machine.placement || !machine.has_nodes() || machine.disk) return false;
  // On what is nearly one ring, as with a prime number of nodes, a rank's traffic would not fall with the rank count.
  return std::ranges::max(machine.placement->grid().sides()) <= 4 * std::sqrt(machine.ranks);
}

}  // namespace torcc
