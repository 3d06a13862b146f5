#include "engine/gathered.hpp"

#include "comm/team.hpp"
#include "engine/access.hpp"
#include "plan/gathering.hpp"

namespace torcc {
namespace {

/// For a network of unknown shape: the nodes, with no links between them.
Placement nodes_alone(const World& world) {
  return {Torus(), world.node_of_each_rank(), std::vector<int>(world.nodes())};
}

void copy_own_blocks(const Store& store, const Tensor& tensor, int rank, double* part) {
  const Shape& shape = tensor.shape();
  for (const auto& place : store.distribution(tensor).owned_by(rank)) {
    Box box;
    for (int mode = 0; mode < shape.order(); ++mode) {
      const Tile& tile = shape.space(mode).tile(place.block[mode]);
      box.push_back({tile.begin, tile.begin + tile.size});
    }
    read_box(store, tensor, box, {part + place.offset, static_cast<std::size_t>(volume(box))});
  }
}

}  // namespace

Gathered::Gathered(const World& world, const Machine& machine, Store& store, const std::vector<Tensor>& tensors) {
  if (tensors.empty() || world.nodes() == 1) return;
  const Gathering gathering(tensors, store.distributions(), machine);
  const Placement placement = machine.placement ? *machine.placement : nodes_alone(world);
  Team team(world, placement, across_nodes(placement));
  // Unequal nodes of which the plan knew nothing would need more memory than it allows.
  if (team.size() != gathering.team_size) return;
  if (!machine.placement) team.insist_on(Algorithm::library);

  window_ = std::make_unique<Window>(world, gathering.bytes_per_rank());
  for (int owner = 0; owner < world.size(); ++owner) {
    const int holder = team.plan().rank_of(team.index(), owner);
    parts_.push_back({window_.get(), holder, team.plan().index_of(owner) * gathering.part_bytes});
  }
  for (std::size_t n = 0; n < tensors.size(); ++n) {
    const Size start = starts_[tensors[n]] = gathering.starts[n] / real_bytes;
    std::byte* part = (parts_[world.rank()] + start).address().bytes;
    copy_own_blocks(store, tensors[n], world.rank(), reinterpret_cast<double*>(part));
  }
  team.allgather(window_->address(world.rank()), gathering.part_bytes);
  Window::synchronize(world);
}

Location Gathered::locate(const Store& store, const Tensor& tensor, const Block& stored) const {
  const auto start = starts_.find(tensor);
  if (start == starts_.end()) return store.locate(tensor, stored);
  const Distribution::Place& place = store.distribution(tensor).place(stored);
  return parts_[place.owner] + (start->second + place.offset);
}

}  // namespace torcc
