#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "topology/network.hpp"
#include "topology/torus.hpp"

namespace torcc {

class TeamPlan;

/// Where a job's ranks lie in a machine's torus, and the grid of ranks that is embedded in it.
class Placement {
 public:
  /// Nodes are numbered from 0, and a position is a node of the torus. Several nodes may share a position.
  Placement(Torus torus, std::vector<int> node_of_rank, std::vector<int> position_of_node, Network network = {});
  /// A machine whose nodes fill the torus in order; bad input if they are too many.
  static Placement in_order(Torus torus, std::vector<int> node_of_rank, Network network = {});
  /// The same with consecutive ranks on each node, for a machine that is only imagined.
  static Placement filled(Torus torus, int ranks, int ranks_per_node, Network network = {});
  /// The same grid of ranks with the nodes' positions permuted at random: what ignoring the torus gives.
  [[nodiscard]] Placement shuffled(std::uint64_t seed) const;

  [[nodiscard]] const Torus& torus() const { return torus_; }
  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] int ranks() const { return grid_.size(); }
  [[nodiscard]] int nodes() const { return static_cast<int>(position_of_node_.size()); }
  [[nodiscard]] int node_of(int rank) const { return node_of_rank_[rank]; }
  /// The node of torus() at which a rank lies.
  [[nodiscard]] int position_of(int rank) const { return position_of_node_[node_of(rank)]; }
  [[nodiscard]] int hops(int from, int to) const { return torus_.distance(position_of(from), position_of(to)); }

  /// One point for each rank. No side is 1, so a single rank's grid has no dimension.
  [[nodiscard]] const Torus& grid() const { return grid_; }
  [[nodiscard]] int rank_at(int index) const { return rank_at_[index]; }
  [[nodiscard]] int index_of(int rank) const { return index_of_[rank]; }
  /// Whether a dimension of the grid runs over the ranks of a node, and not over links. Only the last one can.
  [[nodiscard]] bool within_node(int dimension) const { return shares_nodes_ && dimension == grid_.dimensions() - 1; }
  /// The mean hops between neighbours of the grid, over the dimensions that use links.
  [[nodiscard]] double dilation() const;
  /// For the log.
  [[nodiscard]] std::string description() const;

  /// The collectives of the sub-tori of the grid along some dimensions. Made once, and safe to use from any thread.
  [[nodiscard]] const TeamPlan& team(Dimensions dimensions) const;

 private:
  friend class TeamPlan;
  struct Teams;

  /// A copy that does not share the teams, and so may be held by one.
  [[nodiscard]] Placement without_teams() const;

  Torus torus_, grid_;
  Network network_;
  std::vector<int> node_of_rank_, position_of_node_, rank_at_, index_of_;
  bool shares_nodes_ = false;
  std::shared_ptr<Teams> teams_;
};

}  // namespace torcc
