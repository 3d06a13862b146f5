#include "engine/teams.hpp"

#include <algorithm>

namespace torcc {

Team& Teams::of(const Placement& placement, Dimensions dimensions) {
  return teams_.try_emplace(dimensions, world_, placement, dimensions).first->second;
}

const BlacsGrid& Teams::blacs(const ProcessGrid& grid) {
  const ByAxis<int>& sides = grid.sides();
  return blacs_by_rows_.try_emplace(sides.rows, world_, sides.rows, sides.columns).first->second;
}

void Teams::count(const Team& team, Collective collective, Size block_bytes, const std::string& purpose,
                  Traffic& traffic) {
  const auto choice = team.plan().choose(collective, block_bytes);
  traffic.add({choice.bytes, choice.messages, choice.hop_bytes});
  const CollectiveUse use{std::string(name_of(collective)), purpose, std::string(name_of(choice.algorithm))};
  const auto known = std::ranges::find_if(uses_, [&](const CollectiveUse& other) {
    return other.operation == use.operation && other.purpose == use.purpose && other.algorithm == use.algorithm;
  });
  ++(known != uses_.end() ? *known : uses_.emplace_back(use)).calls;
}

}  // namespace torcc
