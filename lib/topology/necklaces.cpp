// With equal sides, rotating the list of directions maps the torus onto itself. The rotations of a path from node 0
// use all directions at each hop, so they and their shifted copies never meet on a link.

#include <algorithm>

#include "topology/constructions.hpp"

namespace torcc {
namespace {

/// The nodes onto which the rotation maps one another, with every rotation of a shortest path to one of them.
struct Necklace {
  std::vector<std::vector<int>> paths;
  /// How many nodes. Each ends paths.size() / size of the paths, so each path carries `size` of its pieces.
  int size = 0;

  [[nodiscard]] int distance() const { return static_cast<int>(paths[0].size()) - 1; }

  /// Adds the same hop of every path to a step, each for piece `turn` of those that the path carries.
  void add_hop(ScheduleStep& step, int hop, int turn, bool for_all_nodes) const {
    for (int rotation = 0; rotation < std::ssize(paths); ++rotation) {
      const std::vector<int>& path = paths[rotation];
      step.push_back({path[hop], path[hop + 1], 0, for_all_nodes ? 0 : path.back(), rotation / size * size + turn});
    }
  }
};

Necklace necklace_of(const Torus& torus, int node) {
  const std::vector<Direction> ways = torus.directions(), route = torus.route(0, node);
  Necklace necklace;
  for (int rotation = 0; rotation < std::ssize(ways); ++rotation) {
    std::vector<int> path{0};
    for (const Direction way : route) {
      const auto place = std::ranges::find(ways, way) - ways.begin();
      path.push_back(torus.neighbour(path.back(), ways[(place + rotation) % ways.size()]));
    }
    if (rotation > 0 && path.back() == node && necklace.size == 0) necklace.size = rotation;
    necklace.paths.push_back(std::move(path));
  }
  if (necklace.size == 0) necklace.size = static_cast<int>(ways.size());
  return necklace;
}

std::vector<Necklace> nearest_first(const Torus& torus) {
  std::vector<Necklace> necklaces;
  std::vector<bool> strung(torus.size());
  for (int node = 1; node < torus.size(); ++node) {
    if (strung[node]) continue;
    for (const auto& path : necklaces.emplace_back(necklace_of(torus, node)).paths) strung[path.back()] = true;
  }
  std::ranges::stable_sort(necklaces, {}, &Necklace::distance);
  return necklaces;
}

Schedule without_steps(Collective collective, const Torus& torus, Invariance symmetry) {
  return {collective, torus, symmetry, static_cast<int>(torus.directions().size())};
}

}  // namespace

Schedule necklace_allgather(const Torus& torus) {
  Schedule schedule = without_steps(Collective::allgather, torus, Invariance::shift);
  for (const Necklace& necklace : nearest_first(torus)) {
    for (int turn = 0; turn < necklace.size; ++turn) {
      necklace.add_hop(schedule.steps.emplace_back(), necklace.distance() - 1, turn, true);
    }
  }
  return schedule;
}

Schedule necklace_all_to_all(const Torus& torus) {
  Schedule schedule = without_steps(Collective::all_to_all, torus, Invariance::shift);
  for (const Necklace& necklace : nearest_first(torus)) {
    for (int hop = 0; hop < necklace.distance(); ++hop) {
      for (int turn = 0; turn < necklace.size; ++turn)
        necklace.add_hop(schedule.steps.emplace_back(), hop, turn, false);
    }
  }
  return schedule;
}

Schedule necklace_scatter(const Torus& torus) {
  Schedule schedule = without_steps(Collective::scatter, torus, Invariance::none);
  schedule.steps.resize(torus.size() - 1);
  // The farthest leave first and no piece waits, so pieces that left in different steps are at different distances.
  int departure = torus.size() - 1;
  for (const Necklace& necklace : nearest_first(torus)) {
    departure -= necklace.size;
    for (int turn = 0; turn < necklace.size; ++turn) {
      for (int hop = 0; hop < necklace.distance(); ++hop) {
        necklace.add_hop(schedule.steps.at(departure + turn + hop), hop, turn, false);
      }
    }
  }
  return schedule;
}

}  // namespace torcc
