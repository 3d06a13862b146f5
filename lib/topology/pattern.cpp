#include "topology/pattern.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <utility>

#include "core/size.hpp"

namespace torcc {
namespace {

std::vector<Flow> shift(int members, int offset, double blocks) {
  std::vector<Flow> flows(members);
  for (int from = 0; from < members; ++from) flows[from] = {from, (from + offset) % members, blocks};
  return flows;
}

/// Bruck's: one round for each bit of the distance.
template <class Blocks>
Pattern doubling(int members, Blocks blocks_at) {
  Pattern pattern;
  for (int offset = 1; offset < members; offset *= 2) pattern.add(shift(members, offset, blocks_at(offset)));
  return pattern;
}

/// From member 0. `blocks_for` takes the size of the receiver's subtree.
template <class Blocks>
Pattern binomial_tree(int members, Blocks blocks_for) {
  Pattern pattern;
  for (int offset = static_cast<int>(std::bit_floor<unsigned>(members - 1)); offset > 0; offset /= 2) {
    std::vector<Flow> flows;
    for (int to = offset; to < members; to += 2 * offset) {
      flows.push_back({to - offset, to, blocks_for(std::min(offset, members - to))});
    }
    pattern.add(std::move(flows));
  }
  return pattern;
}

Pattern then_ring(Pattern pattern, int members, double blocks) {
  pattern.add(shift(members, 1, blocks), members - 1);
  return pattern;
}

/// A round for each distance. In a large team a sample of the distances stands for them all.
Pattern pairwise(int members) {
  constexpr int most_samples = 31;
  Pattern pattern;
  const int samples = std::min(members - 1, most_samples);
  for (int sample = 0; sample < samples; ++sample) {
    const Range offsets = share(members - 1, samples, sample);
    pattern.add(shift(members, 1 + (offsets.begin + offsets.end) / 2, 1), offsets.size());
  }
  return pattern;
}

/// For some of the carriers, which are the directed links and then each rank's way into its node: how long they are
/// busy for each unit of length.
using Loads = std::vector<std::pair<int, double>>;

class LoadSum {
 public:
  explicit LoadSum(const Placement& placement) : seconds_(placement.torus().links() + placement.ranks()) {}

  void add(int carrier, double seconds) {
    if (seconds_[carrier] == 0) used_.push_back(carrier);
    seconds_[carrier] += seconds;
  }

  /// Starts a new sum.
  Loads take() {
    Loads loads;
    loads.reserve(used_.size());
    for (const int carrier : used_) loads.emplace_back(carrier, std::exchange(seconds_[carrier], 0));
    used_.clear();
    return loads;
  }

 private:
  std::vector<double> seconds_;
  std::vector<int> used_;
};

/// Returns the hops.
int route(const Placement& placement, int from, int to, double length, LoadSum& sum) {
  const Torus& torus = placement.torus();
  const int end = placement.position_of(to);
  int hops = 0;
  for (int dimension = 0, at = placement.position_of(from); at != end; ++dimension) {
    const int steps = torus.steps(at, end, dimension);
    const Direction way{dimension, steps < 0 ? -1 : 1};
    for (int hop = 0; hop < std::abs(steps); ++hop, ++hops, at = torus.neighbour(at, way)) {
      sum.add(torus.link(at, way), length / placement.network().bandwidth);
    }
  }
  if (hops == 0) sum.add(torus.links() + from, length / placement.network().node_bandwidth);
  return hops;
}

/// A set of flows, sent by every team. The counts are of all ranks together.
struct Routed {
  Loads loads;
  int most_started = 0, most_hops = 0;
  double messages = 0, length = 0, hop_length = 0;
};

Routed route_all(const Placement& placement, const std::vector<std::vector<int>>& teams, const std::vector<Flow>& flows,
                 LoadSum& sum) {
  Routed routed;
  std::vector<int> started(placement.ranks());
  for (const std::vector<int>& ranks : teams) {
    for (const Flow& flow : flows) {
      const int hops = route(placement, ranks[flow.from], ranks[flow.to], flow.length, sum);
      routed.most_started = std::max(routed.most_started, ++started[ranks[flow.from]]);
      routed.most_hops = std::max(routed.most_hops, hops);
      ++routed.messages;
      routed.length += flow.length;
      routed.hop_length += hops * flow.length;
    }
  }
  routed.loads = sum.take();
  return routed;
}

/// The lengths of a step's messages, by sender and receiver; with a symmetry, of node 0's alone.
std::map<std::pair<int, int>, double> messages_of(const Schedule& rounds, const ScheduleStep& step,
                                                  const std::vector<double>& piece_lengths) {
  std::map<std::pair<int, int>, double> lengths;
  for (const PieceMove& move : step) {
    const PieceMove sent = rounds.symmetry == Invariance::none ? move : copy_from(rounds, move, 0);
    if (piece_lengths[move.piece] > 0) lengths[{sent.from, sent.to}] += piece_lengths[move.piece];
  }
  return lengths;
}

/// Every node's copy of a message of unit length from node 0.
std::vector<Flow> copies_of(const Schedule& rounds, int to) {
  std::vector<Flow> flows(rounds.torus.size());
  for (int from = 0; from < rounds.torus.size(); ++from) flows[from] = {from, copy_from(rounds, {0, to}, from).to, 1};
  return flows;
}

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

void Pattern::add(std::vector<Flow> flows, int repeats) {
  rounds.push_back({{{static_cast<int>(sets.size())}}, repeats});
  sets.push_back(std::move(flows));
}

Pattern pattern_of(const Schedule& rounds, const std::vector<double>& piece_lengths) {
  Pattern pattern;
  std::map<int, int> set_by_receiver;
  for (const ScheduleStep& step : rounds.steps) {
    const auto messages = messages_of(rounds, step, piece_lengths);
    if (rounds.symmetry == Invariance::none) {
      pattern.add({});
      for (const auto& [ends, length] : messages) pattern.sets.back().push_back({ends.first, ends.second, length});
      continue;
    }
    Pattern::Round& round = pattern.rounds.emplace_back();
    for (const auto& [ends, length] : messages) {
      const auto [known, is_new] = set_by_receiver.try_emplace(ends.second, pattern.sets.size());
      if (is_new) pattern.sets.push_back(copies_of(rounds, ends.second));
      round.uses.push_back({known->second, length});
    }
  }
  return pattern;
}

std::vector<Pattern> library_patterns(Collective collective, int members) {
  if (members == 1) return {Pattern()};
  if (collective == Collective::scatter) return {binomial_tree(members, [](double subtree) { return subtree; })};
  if (collective == Collective::broadcast) {
    const Pattern scatter = binomial_tree(members, [&](double subtree) { return subtree / members; });
    return {binomial_tree(members, [](int) { return 1.0; }), then_ring(scatter, members, 1.0 / members)};
  }
  if (collective == Collective::allgather || collective == Collective::reduce_scatter) {
    return {doubling(members, [&](int offset) { return std::min(offset, members - offset); }),
            then_ring({}, members, 1)};
  }
  const auto with_bit = [&](int bit) { return members / (2 * bit) * bit + std::max(0, members % (2 * bit) - bit); };
  return {doubling(members, with_bit), pairwise(members)};
}

Price price_of(const Pattern& pattern, const Placement& placement, Dimensions dimensions) {
  const std::vector<std::vector<int>> teams = teams_along(placement, dimensions);
  LoadSum sum(placement);
  std::vector<Routed> sets;
  sets.reserve(pattern.sets.size());
  for (const std::vector<Flow>& flows : pattern.sets) sets.push_back(route_all(placement, teams, flows, sum));
  Price price;
  for (const Pattern::Round& round : pattern.rounds) {
    const double weight = static_cast<double>(round.repeats) / placement.ranks();
    int started = 0, hops = 0;
    for (const Pattern::Use& use : round.uses) {
      const Routed& set = sets[use.set];
      for (const auto& [carrier, seconds] : set.loads) sum.add(carrier, use.scale * seconds);
      started += set.most_started;
      hops = std::max(hops, set.most_hops);
      price.messages += weight * set.messages;
      price.length += weight * use.scale * set.length;
      price.hop_length += weight * use.scale * set.hop_length;
    }
    double busiest = 0;
    for (const auto& [carrier, seconds] : sum.take()) busiest = std::max(busiest, seconds);
    price.fixed_seconds +=
        round.repeats * (started * placement.network().start_up + hops * placement.network().latency);
    price.seconds_per_length += round.repeats * busiest;
  }
  return price;
}

}  // namespace torcc
