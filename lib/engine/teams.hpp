#pragma once

#include <map>

#include "comm/team.hpp"
#include "engine/blacs.hpp"
#include "engine/profile.hpp"
#include "plan/process_grid.hpp"

namespace torcc {

/// The communicators of products in lock-step. Each is made, collectively, when it is first asked for.
class Teams {
 public:
  explicit Teams(const World& world) : world_(world) {}

  Team& of(const Placement& placement, Dimensions dimensions);
  Team& of(const ProcessGrid& grid, Role role) { return of(*grid.placement(), grid.team(role)); }
  const BlacsGrid& blacs(const ProcessGrid& grid);

  /// Notes a collective that a team has started, for the profile.
  void count(const Team& team, Collective collective, Size block_bytes, const std::string& purpose, Traffic& traffic);
  [[nodiscard]] const std::vector<CollectiveUse>& uses() const { return uses_; }

 private:
  World world_;
  std::map<Dimensions, Team> teams_;
  std::map<int, BlacsGrid> blacs_by_rows_;
  std::vector<CollectiveUse> uses_;
};

}  // namespace torcc
