#include "topology/pattern.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "core/size.hpp"

namespace torcc {
namespace {

FlowRound shift(int members, int offset, double blocks, int repeats = 1) {
  FlowRound phase{{}, repeats};
  for (int from = 0; from < members; ++from) phase.flows.push_back({from, (from + offset) % members, blocks});
  return phase;
}

/// Bruck's: one round for each bit of the distance.
template <class Blocks>
Pattern doubling(int members, Blocks blocks_at) {
  Pattern pattern;
  for (int offset = 1; offset < members; offset *= 2) pattern.push_back(shift(members, offset, blocks_at(offset)));
  return pattern;
}

/// From member 0. `blocks_for` takes the size of the receiver's subtree.
template <class Blocks>
Pattern binomial_tree(int members, Blocks blocks_for) {
  Pattern pattern;
  for (int offset = 1; offset < members; offset *= 2) {
    FlowRound& phase = *pattern.emplace(pattern.begin());
    for (int to = offset; to < members; to += 2 * offset) {
      phase.flows.push_back({to - offset, to, blocks_for(std::min(offset, members - to))});
    }
  }
  return pattern;
}

/// A round for each distance. In a large team a sample of the distances stands for them all.
Pattern pairwise(int members) {
  constexpr int most_samples = 31;
  Pattern pattern;
  const int samples = std::min(members - 1, most_samples);
  for (int sample = 0; sample < samples; ++sample) {
    const Range offsets = share(members - 1, samples, sample);
    pattern.push_back(shift(members, 1 + (offsets.begin + offsets.end) / 2, 1, offsets.size()));
  }
  return pattern;
}

/// The loads of one round.
class Loads {
 public:
  explicit Loads(const Placement& placement)
      : placement_(placement),
        on_link_(placement.torus().links()),
        on_node_(placement.ranks()),
        started_(placement.ranks()) {}

  /// Returns the hops.
  int add(int from, int to, double length) {
    const Torus& torus = placement_.torus();
    const int end = placement_.position_of(to);
    int hops = 0;
    for (int dimension = 0, at = placement_.position_of(from); at != end; ++dimension) {
      const int steps = torus.steps(at, end, dimension);
      const Direction way{dimension, steps < 0 ? -1 : 1};
      for (int hop = 0; hop < std::abs(steps); ++hop, ++hops, at = torus.neighbour(at, way)) {
        busiest_link_ = std::max(busiest_link_, on_link_[torus.link(at, way)] += length);
      }
    }
    if (hops == 0) on_node_[from] += length;
    ++started_[from];
    longest_ = std::max(longest_, hops);
    return hops;
  }

  [[nodiscard]] double fixed_seconds() const {
    return std::ranges::max(started_) * placement_.network().start_up + longest_ * placement_.network().latency;
  }

  [[nodiscard]] double seconds_per_length() const {
    const Network& network = placement_.network();
    return std::max(busiest_link_ / network.bandwidth, std::ranges::max(on_node_) / network.node_bandwidth);
  }

 private:
  const Placement& placement_;
  std::vector<double> on_link_, on_node_;
  std::vector<int> started_;
  double busiest_link_ = 0;
  int longest_ = 0;
};

/// The ranks of every team, by member.
std::vector<std::vector<int>> teams_along(const Placement& placement, Dimensions dimensions) {
  const Torus& grid = placement.grid();
  const int members = grid.along(dimensions).size();
  std::vector teams(grid.size() / members, std::vector<int>(members));
  for (int index = 0; index < grid.size(); ++index) {
    teams[grid.index_along(~dimensions, index)][grid.index_along(dimensions, index)] = placement.rank_at(index);
  }
  return teams;
}

}  // namespace

Pattern pattern_of(const Schedule& rounds, const std::vector<double>& piece_lengths) {
  const bool listed = rounds.symmetry == Invariance::none;
  Pattern pattern;
  for (const ScheduleStep& step : rounds.steps) {
    std::map<std::pair<int, int>, double> lengths;  // With a symmetry, of node 0's messages alone.
    for (const PieceMove& move : step) {
      const PieceMove sent = listed ? move : copy_from(rounds, move, 0);
      if (piece_lengths[move.piece] > 0) lengths[{sent.from, sent.to}] += piece_lengths[move.piece];
    }
    FlowRound& phase = pattern.emplace_back();
    for (const auto& [ends, length] : lengths) {
      if (listed) phase.flows.push_back({ends.first, ends.second, length});
      for (int from = 0; !listed && from < rounds.torus.size(); ++from) {
        phase.flows.push_back({from, copy_from(rounds, {0, ends.second}, from).to, length});
      }
    }
  }
  return pattern;
}

std::vector<Pattern> library_patterns(Collective collective, int members) {
  if (members == 1) return {Pattern()};
  if (collective == Collective::scatter) return {binomial_tree(members, [](double subtree) { return subtree; })};
  if (collective == Collective::broadcast) {
    Pattern scatter_and_ring = binomial_tree(members, [&](double subtree) { return subtree / members; });
    scatter_and_ring.push_back(shift(members, 1, 1.0 / members, members - 1));
    return {binomial_tree(members, [](int) { return 1.0; }), scatter_and_ring};
  }
  if (collective == Collective::allgather || collective == Collective::reduce_scatter) {
    return {doubling(members, [&](int offset) { return std::min(offset, members - offset); }),
            {shift(members, 1, 1, members - 1)}};
  }
  const auto with_bit = [&](int bit) { return members / (2 * bit) * bit + std::max(0, members % (2 * bit) - bit); };
  return {doubling(members, with_bit), pairwise(members)};
}

Price price_of(const Pattern& pattern, const Placement& placement, Dimensions dimensions) {
  const std::vector<std::vector<int>> teams = teams_along(placement, dimensions);
  Price price;
  for (const FlowRound& phase : pattern) {
    Loads loads(placement);
    const double weight = static_cast<double>(phase.repeats) / placement.ranks();
    for (const std::vector<int>& ranks : teams) {
      for (const Flow& flow : phase.flows) {
        price.messages += weight;
        price.length += weight * flow.length;
        price.hop_length += weight * flow.length * loads.add(ranks[flow.from], ranks[flow.to], flow.length);
      }
    }
    price.fixed_seconds += phase.repeats * loads.fixed_seconds();
    price.seconds_per_length += phase.repeats * loads.seconds_per_length();
  }
  return price;
}

}  // namespace torcc
