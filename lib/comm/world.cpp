#include "comm/world.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "comm/requests.hpp"

namespace torcc {
namespace {

struct Nodes {
  MPI_Comm mine = MPI_COMM_NULL;
  int count = 0, ranks_here = 0, most_ranks = 0;
  std::vector<int> place;
};

/// Found once, by the first World, which MpiSession makes on all ranks.
const Nodes& nodes_of(const World& world) {
  static const Nodes found = [&] {
    Nodes nodes;
    MPI_Comm_split_type(world.communicator(), MPI_COMM_TYPE_SHARED, world.rank(), MPI_INFO_NULL, &nodes.mine);
    MPI_Comm_size(nodes.mine, &nodes.ranks_here);
    std::vector<int> neighbours(nodes.ranks_here);
    const int rank = world.rank();
    MPI_Allgather(&rank, 1, MPI_INT, neighbours.data(), 1, MPI_INT, nodes.mine);
    nodes.place.assign(world.size(), -1);
    for (int place = 0; place < nodes.ranks_here; ++place) nodes.place[neighbours[place]] = place;
    nodes.count = static_cast<int>(world.sum(nodes.place[rank] == 0 ? 1 : 0));
    nodes.most_ranks = static_cast<int>(world.max(nodes.ranks_here));
    return nodes;
  }();
  return found;
}

void reduce(std::span<double> values, MPI_Op operation, MPI_Comm ranks) {
  in_pieces(std::ssize(values), call_limit(), [&](Range piece) {
    Requests requests;
    MPI_Iallreduce(MPI_IN_PLACE, &values[piece.begin], static_cast<int>(piece.size()), MPI_DOUBLE, operation, ranks,
                   requests.add());
    requests.wait();
  });
}

}  // namespace

World::World() {
  MPI_Comm_rank(all_, &rank_);
  MPI_Comm_size(all_, &size_);
  nodes_of(*this);
}

int World::nodes() const { return nodes_of(*this).count; }
int World::ranks_on_node() const { return nodes_of(*this).ranks_here; }
int World::most_ranks_on_a_node() const { return nodes_of(*this).most_ranks; }
int World::place_on_node(int rank) const { return nodes_of(*this).place[rank]; }
MPI_Comm World::node_communicator() const { return nodes_of(*this).mine; }

std::vector<int> World::node_of_each_rank() const {
  int first_here = 0;
  while (place_on_node(first_here) < 0) ++first_here;
  std::vector<int> nodes = gather(std::vector{first_here});
  for (int rank = 0, count = 0; rank < size_; ++rank) nodes[rank] = nodes[rank] == rank ? count++ : nodes[nodes[rank]];
  return nodes;
}

void World::barrier() const {
  Requests requests;
  MPI_Ibarrier(all_, requests.add());
  requests.wait();
}

void World::sum(std::span<double> values) const {
  reduce(values, MPI_SUM, all_);
  broadcast_bytes(std::as_writable_bytes(values));  // MPI only recommends that all ranks get equal sums.
}

void World::max(std::span<double> values) const { reduce(values, MPI_MAX, all_); }

double World::sum(double value) const {
  sum(std::span(&value, 1));
  return value;
}

double World::max(double value) const {
  max(std::span(&value, 1));
  return value;
}

void World::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  in_pieces(std::ssize(bytes), call_limit(), [&](Range piece) {
    Requests requests;
    MPI_Ibcast(&bytes[piece.begin], static_cast<int>(piece.size()), MPI_BYTE, root, all_, requests.add());
    requests.wait();
  });
}

void World::gather_bytes(std::span<const std::byte> mine, void* all) const {
  TORCC_ASSERT(std::ssize(mine) < Size{1} << 30);
  const int count = static_cast<int>(mine.size());
  Requests requests;
  MPI_Iallgather(mine.data(), count, MPI_BYTE, all, count, MPI_BYTE, all_, requests.add());
  requests.wait();
}

void World::agree(const std::function<void()>& step) const {
  std::optional<Status> status;
  std::string message;
  try {
    step();
  } catch (const Error& error) {
    status = error.status();
    message = error.what();
  }
  const int first_failed = size_ - static_cast<int>(max(status ? size_ - rank_ : 0));
  if (first_failed == size_) return;
  Status agreed = status.value_or(Status::failed);
  broadcast_value(agreed, first_failed);
  broadcast(message, first_failed);
  throw Error(agreed, message);
}

void World::abort(Status status) const {
  MPI_Abort(all_, static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace torcc
