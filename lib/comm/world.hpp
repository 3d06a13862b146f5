#pragma once

#include <mpi.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "comm/session.hpp"
#include "core/error.hpp"
#include "core/size.hpp"

namespace torcc {

/// The job's ranks and their nodes. All calls but the plain queries are collective.
class World {
 public:
  World();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  [[nodiscard]] int nodes() const;
  [[nodiscard]] int ranks_on_node() const;
  [[nodiscard]] int most_ranks_on_a_node() const;
  /// A rank's place on this rank's node, or -1 if it is on another node.
  [[nodiscard]] int place_on_node(int rank) const;

  /// For libraries that take a communicator.
  [[nodiscard]] MPI_Comm communicator() const { return all_; }
  [[nodiscard]] MPI_Comm node_communicator() const;

  /// Nodes are numbered in the order of their first ranks.
  [[nodiscard]] std::vector<int> node_of_each_rank() const;
  void barrier() const;
  /// Every rank gets the same bits.
  void sum(std::span<double> values) const;
  void max(std::span<double> values) const;
  [[nodiscard]] double sum(double value) const;
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] double min(double value) const { return -max(-value); }
  /// Exact up to 2^53.
  [[nodiscard]] Size min(Size value) const { return static_cast<Size>(min(static_cast<double>(value))); }
  [[nodiscard]] bool any(bool value) const { return max(value ? 1.0 : 0.0) > 0; }

  void broadcast_bytes(std::span<std::byte> bytes, int root = 0) const;
  template <class Plain>
  void broadcast_value(Plain& value, int root = 0) const {
    broadcast_bytes(std::as_writable_bytes(std::span(&value, 1)), root);
  }
  /// A vector or a string, resized to the root's.
  template <class Sequence>
  void broadcast(Sequence& values, int root = 0) const {
    auto length = values.size();
    broadcast_value(length, root);
    values.resize(length);
    broadcast_bytes(std::as_writable_bytes(std::span(values)), root);
  }
  /// The ranks' values, which must be equally many and few, in rank order.
  template <class Plain>
  [[nodiscard]] std::vector<Plain> gather(const std::vector<Plain>& mine) const {
    std::vector<Plain> all(mine.size() * size_);
    gather_bytes(std::as_bytes(std::span(mine)), all.data());
    return all;
  }

  /// Runs `step`, which must not communicate. If it throws an Error on any rank, every rank throws the lowest such
  /// rank's.
  void agree(const std::function<void()>& step) const;
  /// Ends the whole job from one rank.
  [[noreturn]] void abort(Status status) const;

 private:
  void gather_bytes(std::span<const std::byte> mine, void* all) const;

  MPI_Comm all_ = MPI_COMM_WORLD;
  int rank_ = 0, size_ = 1;
};

}  // namespace torcc
