#include "topology/placement.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <random>

#include "core/error.hpp"
#include "core/size.hpp"
#include "topology/embedding.hpp"
#include "topology/team_plan.hpp"

namespace torcc {

struct Placement::Teams {
  std::mutex guard;
  std::map<Dimensions, TeamPlan> along;
};

Placement::Placement(Torus torus, std::vector<int> node_of_rank, std::vector<int> position_of_node, Network network)
    : torus_(std::move(torus)),
      network_(network),
      node_of_rank_(std::move(node_of_rank)),
      position_of_node_(std::move(position_of_node)),
      index_of_(node_of_rank_.size()),
      teams_(std::make_shared<Teams>()) {
  std::vector<std::vector<int>> ranks_of(nodes());
  for (int rank = 0; rank < std::ssize(node_of_rank_); ++rank) ranks_of.at(node_of(rank)).push_back(rank);
  // What is embedded are groups: the most ranks that divide every node's count.
  int group = 0;
  for (const auto& ranks : ranks_of) group = std::gcd(group, static_cast<int>(ranks.size()));
  TORCC_ASSERT(group > 0);
  std::vector<int> by_node, positions;
  for (int node = 0; node < nodes(); ++node) {
    by_node.insert(by_node.end(), ranks_of[node].begin(), ranks_of[node].end());
    positions.insert(positions.end(), ranks_of[node].size() / group, position_of_node_[node]);
  }
  const Embedding embedding = embed(torus_, positions);
  std::vector<int> sides = embedding.grid.sides();
  sides.push_back(group);
  std::erase(sides, 1);
  grid_ = Torus(std::move(sides));
  shares_nodes_ = group > 1;
  for (int index = 0; index < ranks(); ++index) {
    rank_at_.push_back(by_node[embedding.guest_at[index / group] * group + index % group]);
    index_of_[rank_at_.back()] = index;
  }
}

Placement Placement::in_order(Torus torus, std::vector<int> node_of_rank, Network network) {
  std::vector<int> positions(std::ranges::max(node_of_rank) + 1);
  if (std::ssize(positions) > torus.size()) {
    fail(Status::bad_input, "torus: {} has room for {} nodes, but the job has {}; give the machine's shape, or auto",
         torus.text(), torus.size(), positions.size());
  }
  std::iota(positions.begin(), positions.end(), 0);
  return {std::move(torus), std::move(node_of_rank), std::move(positions), network};
}

Placement Placement::filled(Torus torus, int ranks, int ranks_per_node, Network network) {
  std::vector<int> node_of_rank(ranks);
  for (int rank = 0; rank < ranks; ++rank) node_of_rank[rank] = rank / ranks_per_node;
  return in_order(std::move(torus), std::move(node_of_rank), network);
}

Placement Placement::without_teams() const {
  Placement other = *this;
  other.teams_ = std::make_shared<Teams>();
  return other;
}

Placement Placement::shuffled(std::uint64_t seed) const {
  Placement other = without_teams();
  std::ranges::shuffle(other.position_of_node_, std::mt19937_64(seed));
  return other;
}

double Placement::dilation() const {
  Size total = 0, pairs = 0;
  for (int dimension = 0; dimension < grid_.dimensions() && !within_node(dimension); ++dimension) {
    for (int index = 0; index < ranks(); ++index)
      total += hops(rank_at(index), rank_at(grid_.moved(index, dimension, 1)));
    pairs += ranks();
  }
  return pairs == 0 ? 0 : static_cast<double>(total) / pairs;
}

std::string Placement::description() const {
  return fmt::format("{} of the {} nodes of torus {}; grid of ranks {}{}, neighbours {:.2f} hops apart", nodes(),
                     torus_.size(), torus_.text(), grid_.text(), shares_nodes_ ? " (last side within a node)" : "",
                     dilation());
}

const TeamPlan& Placement::team(Dimensions dimensions) const {
  const std::scoped_lock lock(teams_->guard);
  return teams_->along.try_emplace(dimensions, *this, dimensions).first->second;
}

}  // namespace torcc
