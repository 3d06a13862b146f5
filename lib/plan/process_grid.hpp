#pragma once

#include "plan/machine.hpp"
#include "plan/sector.hpp"
#include "topology/torus.hpp"

namespace torcc {

/// The ranks as rows x columns x layers. The ranks that need the same panel of a matrix are its team.
class ProcessGrid {
 public:
  /// Each dimension of the placement's grid serves one axis, so that every team is a sub-torus.
  ProcessGrid(std::shared_ptr<const Placement> placement, ByAxis<Dimensions> dimensions);
  /// One layer, in the row-major order of the ranks.
  ProcessGrid(int rows, int columns) : sides_{rows, columns, 1} {}
  /// The grids that a machine offers. With `stationary_right`, no two ranks share a panel of the right operand.
  static std::vector<ProcessGrid> all_of(const Machine& machine, bool stationary_right);

  [[nodiscard]] const ByAxis<int>& sides() const { return sides_; }
  /// A rank's place, which is also its number in each of its teams.
  [[nodiscard]] ByAxis<int> place(int rank) const;
  /// Null unless the grid lies on a torus.
  [[nodiscard]] const Placement* placement() const { return placement_.get(); }
  [[nodiscard]] Dimensions team(Role role) const { return dimensions_.across(role); }

 private:
  std::shared_ptr<const Placement> placement_;
  ByAxis<Dimensions> dimensions_;
  ByAxis<int> sides_;
};

/// Whether a machine's products run in lock-step on a ProcessGrid. If not, each rank pulls its panels for itself.
bool runs_in_lockstep(const Machine& machine);
/// The elements of a panel, where memory allows. Larger ones would gain nothing.
Size largest_panel(const Machine& machine);
inline constexpr Size smallest_panel = Size{1} << 14;
/// A stored panel is assembled once in about so many runs.
inline constexpr double runs_of_a_stage = 12;

}  // namespace torcc
