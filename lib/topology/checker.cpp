#include "topology/checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/size.hpp"

namespace torcc {
namespace {

/// What is wrong, or null.
using Fault = const char*;

/// Who uses which link and port in the current step.
class Wires {
 public:
  explicit Wires(const Schedule& schedule)
      : torus_(schedule.torus),
        wormhole_(schedule.wormhole),
        used_in_(torus_.links(), -1),
        receiver_(torus_.size()),
        sender_(torus_.size()) {}

  void next_step() {
    ++step_;
    std::ranges::fill(receiver_, -1);
    std::ranges::fill(sender_, -1);
  }

  Fault carry(const PieceMove& move) {
    if (wormhole_) {
      if (receiver_[move.from] == move.to) return nullptr;  // It joins a message.
      if (receiver_[move.from] >= 0 || sender_[move.to] >= 0) return "a port is used twice";
      receiver_[move.from] = move.to;
      sender_[move.to] = move.from;
    }
    int hops = 0;
    for (int dimension = 0, node = move.from; node != move.to; ++dimension) {
      const int steps = torus_.steps(node, move.to, dimension);
      const Direction way{dimension, 2 * steps == torus_.side(dimension) ? move.sign : steps < 0 ? -1 : 1};
      for (int hop = 0; hop < std::abs(steps); ++hop, ++hops, node = torus_.neighbour(node, way)) {
        if (std::exchange(used_in_[torus_.link(node, way)], step_) == step_) return "a link is used twice";
      }
    }
    return hops == 1 || (wormhole_ && hops > 1) ? nullptr : "the nodes are not neighbours";
  }

 private:
  const Torus& torus_;
  bool wormhole_;
  int step_ = -1;
  std::vector<int> used_in_, receiver_, sender_;
};

/// Where every piece is. All of a step's pieces leave before any arrives.
class Pieces {
 public:
  explicit Pieces(const Schedule& schedule)
      : nodes_(schedule.torus.size()),
        pieces_(schedule.pieces),
        sums_(schedule.collective == Collective::reduce_scatter),
        copies_(schedule.collective == Collective::broadcast || schedule.collective == Collective::allgather),
        sources_(schedule.collective == Collective::broadcast || schedule.collective == Collective::scatter ? 1
                                                                                                            : nodes_),
        state_(Size{sources_} * nodes_ * pieces_) {
    for_each([&](int& state, int source, int other) { state = sums_ ? 1 : copies_ ? source == other : source; });
  }

  Fault leave(const PieceMove& move) {
    if (move.source >= sources_ || move.piece < 0 || move.piece >= pieces_) return "there is no such piece";
    int& state = of(move, move.from);
    if (sums_ || copies_ ? state == 0 : state != move.from) return "the sender lacks the piece";
    under_way_.emplace_back(move, state);
    if (!copies_) state = sums_ ? 0 : -1;
    return nullptr;
  }

  Fault arrive() {
    for (const auto& [move, terms] : under_way_) {
      int& state = of(move, move.to);
      if (sums_ && state == 0) return "a term comes after its sum has left";
      if (copies_ && state == 1) return "a piece comes twice";
      state = sums_ || copies_ ? state + terms : move.to;
    }
    under_way_.clear();
    return nullptr;
  }

  bool complete() {
    bool all = true;
    for_each([&](int state, int source, int other) {
      all = all && state == (sums_ ? (source == other ? nodes_ : 0) : copies_ ? 1 : other);
    });
    return all;
  }

 private:
  /// Of a block that is summed or copied, how many terms or copies `node` has. Of any other, the node that has it.
  int& of(const PieceMove& move, int node) {
    return state_[(Size{move.source} * nodes_ + (sums_ || copies_ ? node : move.target)) * pieces_ + move.piece];
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (Size at = 0; at < std::ssize(state_); ++at) visit(state_[at], at / pieces_ / nodes_, at / pieces_ % nodes_);
  }

  int nodes_, pieces_;
  bool sums_, copies_;
  int sources_;
  std::vector<int> state_;
  std::vector<std::pair<PieceMove, int>> under_way_;
};

/// For each copy that the symmetry stands for, the image of every node.
std::vector<std::vector<int>> images_under(const Schedule& schedule) {
  const Torus& torus = schedule.torus;
  std::vector images(schedule.symmetry == Invariance::none ? 1 : torus.size(), std::vector<int>(torus.size()));
  for (int origin = 0; origin < std::ssize(images); ++origin) {
    for (int node = 0; node < torus.size(); ++node) {
      images[origin][node] = schedule.symmetry == Invariance::shift ? torus.plus(node, origin) : node ^ origin;
    }
  }
  return images;
}

}  // namespace

std::optional<std::string> fault_in(const Schedule& schedule) {
  Wires wires(schedule);
  Pieces pieces(schedule);
  const std::vector<std::vector<int>> images = images_under(schedule);
  for (Size step = 0; step < std::ssize(schedule.steps); ++step) {
    wires.next_step();
    for (const std::vector<int>& image : images) {
      for (PieceMove move : schedule.steps[step]) {
        for (int* node : {&move.from, &move.to, &move.source, &move.target}) *node = image.at(*node);
        Fault fault = wires.carry(move);
        if (fault == nullptr) fault = pieces.leave(move);
        if (fault != nullptr) return fmt::format("step {}, from {} to {}: {}", step, move.from, move.to, fault);
      }
    }
    if (const Fault fault = pieces.arrive()) return fmt::format("step {}: {}", step, fault);
  }
  if (!pieces.complete()) return "the result is incomplete";
  return std::nullopt;
}

double lower_bound(Collective collective, const Torus& torus) {
  if (collective == Collective::broadcast) return torus.diameter();
  if (collective != Collective::all_to_all && collective != Collective::bit_reversal) {
    return (torus.size() - 1.0) / static_cast<double>(torus.directions().size());
  }
  double bound = 0;  // The hops that a node's blocks make along one dimension, over its links in that dimension.
  for (const int side : torus.sides()) {
    const int hops = torus.size() / side * (side * side / 4);
    bound = std::max(bound, hops / (side == 2 ? 1.0 : 2.0));
  }
  return bound;
}

}  // namespace torcc
