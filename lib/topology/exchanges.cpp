// The two complete exchanges that need a special shape.

#include <algorithm>
#include <functional>

#include "topology/constructions.hpp"

namespace torcc {
namespace {

/// What a node does in one step of the indirect exchange: it sends `hops` along a dimension the blocks whose target
/// differs from it in the bits `mask` of that coordinate.
struct Jump {
  int dimension, hops, mask;
};

/// `at` holds the node of each block, by source and then target.
ScheduleStep jump_all(const Torus& torus, std::vector<int>& at, const std::function<Jump(int x, int y)>& rule) {
  ScheduleStep step;
  for (int block = 0; block < std::ssize(at); ++block) {
    const int node = at[block], target = block % torus.size();
    const auto [dimension, hops, mask] = rule(torus.coordinate(node, 0), torus.coordinate(node, 1));
    if (((torus.coordinate(node, dimension) ^ torus.coordinate(target, dimension)) & mask) == 0) continue;
    at[block] = torus.moved(node, dimension, hops);
    step.push_back({node, at[block], block / torus.size(), target, 0, hops < 0 ? -1 : 1});
  }
  return step;
}

Jump flip(int dimension, int bit, int x, int y) {
  return {dimension, ((dimension == 0 ? x : y) & bit) == 0 ? bit : -bit, bit};
}

/// For each dimension of the cube, the bits of a node's number that crossing it flips. A ring of 4 is a square, whose
/// edges are those of the Gray code.
std::vector<int> cube_edges(const Torus& torus) {
  std::vector<int> edges;
  for (int dimension = torus.dimensions() - 1, stride = 1; dimension >= 0; stride *= torus.side(dimension--)) {
    edges.push_back(stride);
    if (torus.side(dimension) == 4) edges.push_back(3 * stride);
  }
  return edges;
}

/// The block that crosses dimension j in a step, named by the dimensions that it must cross. Over the steps it is
/// every number with bit j set, and within a step no two dimensions have the same.
int crossing(int step, int j, int dimensions) {
  const int block = (2 * step + 1) ^ (j < dimensions - 1 ? 2 << j : 0);
  return (block >> j & 1) != 0 ? block : block ^ (1 | 1 << j);
}

}  // namespace

Schedule indirect_exchange(const Torus& torus) {
  Schedule schedule{.collective = Collective::all_to_all, .torus = torus, .wormhole = true};
  std::vector<int> at(torus.size() * torus.size());
  for (int block = 0; block < std::ssize(at); ++block) at[block] = block / torus.size();
  const auto add = [&](const auto& rule) { schedule.steps.push_back(jump_all(torus, at, rule)); };
  for (const int phase : {0, 1}) {  // Into the target's square of four by four.
    for (int band = 1; band < std::ranges::max(torus.sides()) / 4; ++band) {
      add([&](int x, int y) { return Jump{(x + y + phase) % 2, (x + y) % 4 < 2 ? 4 : -4, ~3}; });
    }
  }
  for (const int phase : {0, 1}) add([&](int x, int y) { return flip((x + y + phase) % 2, 2, x, y); });
  for (const int dimension : {0, 1}) add([&](int x, int y) { return flip(dimension, 1, x, y); });
  return schedule;
}

Schedule edelman_transposition(const Torus& torus) {
  const std::vector<int> edges = cube_edges(torus);
  const int dimensions = static_cast<int>(edges.size());
  Schedule schedule{Collective::all_to_all, torus, Invariance::exclusive_or};
  std::vector<int> at(torus.size()), target(torus.size());
  for (int block = 0; block < torus.size(); ++block) {
    for (int j = 0; j < dimensions; ++j) target[block] ^= (block >> j & 1) * edges[j];
  }
  for (int count = 0; count < torus.size() / 2; ++count) {
    ScheduleStep& step = schedule.steps.emplace_back();
    for (int j = 0; j < dimensions; ++j) {
      const int block = crossing(count, j, dimensions);
      step.push_back({at[block], at[block] ^ edges[j], 0, target[block]});
      at[block] ^= edges[j];
    }
  }
  return schedule;
}

}  // namespace torcc
