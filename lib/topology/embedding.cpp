#include "topology/embedding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "core/size.hpp"

namespace torcc {
namespace {

constexpr int shapes_tried = 12;

/// A pass tries about degree² swaps for each point, so very large grids get fewer passes, or none.
Size passes_of_swaps(const Torus& grid) {
  const Size degree = std::ssize(grid.directions());
  return std::min<Size>(8, (Size{1} << 23) / (1 + grid.size() * degree * degree * degree));
}

/// The smallest box round the guests, and their coordinates in it. It may straddle the machine's seam.
struct Box {
  std::vector<int> extents;
  std::vector<std::vector<int>> coordinates;
};

Box box_round(const Torus& machine, const std::vector<int>& positions) {
  Box box{{}, std::vector<std::vector<int>>(positions.size())};
  for (int dimension = 0; dimension < machine.dimensions(); ++dimension) {
    const int side = machine.side(dimension);
    std::vector<bool> used(side);
    for (const int position : positions) used[machine.coordinate(position, dimension)] = true;
    int widest_gap = 0, origin = 0;
    for (int place = 0, gap = 0; place < 2 * side; ++place) {
      gap = used[place % side] ? 0 : gap + 1;
      if (gap > widest_gap) widest_gap = gap, origin = (place + 1) % side;
    }
    box.extents.push_back(side - widest_gap);
    for (Size guest = 0; guest < std::ssize(positions); ++guest) {
      box.coordinates[guest].push_back((machine.coordinate(positions[guest], dimension) - origin + side) % side);
    }
  }
  return box;
}

/// The factorisations of `count` whose proportions are nearest the box's, by a beam search over the dimensions.
std::vector<std::vector<int>> shapes_like(const std::vector<int>& extents, int count) {
  struct Partial {
    std::vector<int> sides;
    int rest;
    double misfit, outlook;
  };
  double volume_left = std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies());
  const auto squared_log = [](double ratio) { return std::log(ratio) * std::log(ratio); };
  std::vector<Partial> beam{{{}, count, 0, 0}};
  for (Size dimension = 0; dimension < std::ssize(extents); ++dimension) {
    const Size left = std::ssize(extents) - dimension - 1;
    volume_left /= extents[dimension];
    std::vector<Partial> longer;
    for (const Partial& partial : beam) {
      for (int side = left == 0 ? partial.rest : 1; side <= partial.rest; ++side) {
        if (partial.rest % side != 0) continue;
        Partial& next = longer.emplace_back(partial);
        next.sides.push_back(side);
        next.rest /= side;
        next.misfit += squared_log(static_cast<double>(side) / extents[dimension]);
        // Rounded, so that ranks with different mathematical libraries break ties alike.
        next.outlook = std::round(1e6 * (next.misfit + (left == 0 ? 0 : squared_log(next.rest / volume_left) / left)));
      }
    }
    std::ranges::stable_sort(longer, {}, &Partial::outlook);
    longer.resize(std::min<Size>(std::ssize(longer), shapes_tried));
    beam = std::move(longer);
  }
  std::vector<std::vector<int>> shapes(beam.size());
  std::ranges::transform(beam, shapes.begin(), &Partial::sides);
  return shapes;
}

/// A guest's place in the box, counted slowest along `first`. A winding count never jumps, which suits slabs that are
/// less than a layer; a plain one gives thicker slabs the complementary parts of two layers.
Size place_in(const Box& box, int guest, int first, bool winding) {
  const int dimensions = static_cast<int>(box.extents.size());
  Size place = 0;
  for (int turn = 0; turn < dimensions; ++turn) {
    const int dimension = (first + turn) % dimensions, extent = box.extents[dimension];
    const int coordinate = box.coordinates[guest][dimension];
    place = place * extent + (!winding || place % 2 == 0 ? coordinate : extent - 1 - coordinate);
  }
  return place;
}

class Embedder {
 public:
  Embedder(const Torus& machine, const std::vector<int>& positions)
      : machine_(machine), positions_(positions), box_(box_round(machine, positions)) {}

  [[nodiscard]] Embedding best() const {
    Embedding best;
    double shortest = std::numeric_limits<double>::max();
    for (std::vector<int>& sides : shapes_like(box_.extents, static_cast<int>(positions_.size()))) {
      Embedding embedding = in_slabs(Torus(std::move(sides)));
      if (is_exact(embedding)) return embedding;
      for (int dimension = 0; dimension < embedding.grid.dimensions(); ++dimension)
        fold_if_shorter(embedding, dimension);
      if (const double length = ring_lengths(embedding); length < shortest)
        shortest = length, best = std::move(embedding);
    }
    for (Size left = passes_of_swaps(best.grid); left > 0 && swap_for_the_better(best);) --left;
    return best;
  }

 private:
  /// Cuts the guests into equal slabs along the first dimension, each of those along the second, and so on.
  [[nodiscard]] Embedding in_slabs(Torus grid) const {
    std::vector<int> guests(grid.size());
    std::iota(guests.begin(), guests.end(), 0);
    std::vector<Size> place(grid.size());
    for (int dimension = 0, slab = grid.size(); dimension < grid.dimensions(); slab /= grid.side(dimension++)) {
      const bool winding = 2 * grid.side(dimension) > 3 * box_.extents[dimension] || slab == grid.side(dimension);
      for (const int guest : guests) place[guest] = place_in(box_, guest, dimension, winding);
      for (auto begin = guests.begin(); begin != guests.end(); begin += slab) {
        std::stable_sort(begin, begin + slab, [&](int a, int b) { return place[a] < place[b]; });
      }
    }
    return {std::move(grid), std::move(guests)};
  }

  [[nodiscard]] bool is_exact(const Embedding& embedding) const {
    const auto position = [&](int guest) { return positions_[guest]; };
    return embedding.grid == machine_ &&
           std::ranges::adjacent_find(embedding.guest_at, std::greater_equal(), position) == embedding.guest_at.end();
  }

  /// Squared hops, as a round waits for its longest message.
  [[nodiscard]] Size strain(const Embedding& embedding, int point, Direction way) const {
    const int other = embedding.grid.neighbour(point, way);
    const Size hops = machine_.distance(positions_[embedding.guest_at[point]], positions_[embedding.guest_at[other]]);
    return hops * hops;
  }

  [[nodiscard]] Size strain_along(const Embedding& embedding, int dimension) const {
    Size total = 0;
    for (int point = 0; point < embedding.grid.size(); ++point) total += strain(embedding, point, {dimension, 1});
    return total;
  }

  /// The hops of the rings through a point, to which the time of gathering along them is proportional.
  [[nodiscard]] double ring_lengths(const Embedding& embedding) const {
    double total = 0;
    for (int dimension = 0; dimension < embedding.grid.dimensions(); ++dimension) {
      const double mean_strain = static_cast<double>(strain_along(embedding, dimension)) / embedding.grid.size();
      total += (embedding.grid.side(dimension) - 1) * std::sqrt(std::max(1.0, mean_strain));
    }
    return total;
  }

  /// A ring without a link to close it goes out over the even slabs and back over the odd ones.
  void fold_if_shorter(Embedding& embedding, int dimension) const {
    const Torus& grid = embedding.grid;
    Embedding folded = embedding;
    for (int point = 0; point < grid.size(); ++point) {
      const int place = grid.coordinate(point, dimension), side = grid.side(dimension);
      const int slab = 2 * place < side ? 2 * place : 2 * (side - place) - 1;
      folded.guest_at[point] = embedding.guest_at[grid.moved(point, dimension, slab - place)];
    }
    if (strain_along(folded, dimension) < strain_along(embedding, dimension)) embedding = std::move(folded);
  }

  /// Swaps the guests of points up to two steps apart wherever that eases the strain; false if nothing did.
  bool swap_for_the_better(Embedding& embedding) const {
    const Torus& grid = embedding.grid;
    const std::vector<Direction> ways = grid.directions();
    const auto strain_round = [&](int a, int b) {
      Size total = 0;
      for (const Direction way : ways) total += strain(embedding, a, way) + strain(embedding, b, way);
      return total;
    };
    const auto try_swap = [&](int a, int b) {
      if (a >= b) return false;
      const Size before = strain_round(a, b);
      std::swap(embedding.guest_at[a], embedding.guest_at[b]);
      if (strain_round(a, b) < before) return true;
      std::swap(embedding.guest_at[a], embedding.guest_at[b]);
      return false;
    };
    bool improved = false;
    for (int point = 0; point < grid.size(); ++point) {
      for (Size first = 0; first < std::ssize(ways); ++first) {
        const int near = grid.neighbour(point, ways[first]);
        improved |= try_swap(point, near);
        for (const Direction way : std::span(ways).subspan(first))
          improved |= try_swap(point, grid.neighbour(near, way));
      }
    }
    return improved;
  }

  const Torus& machine_;
  const std::vector<int>& positions_;
  Box box_;
};

}  // namespace

Embedding embed(const Torus& machine, const std::vector<int>& positions) {
  if (machine.dimensions() == 0) return embed(Torus({1}), positions);
  return Embedder(machine, positions).best();
}

}  // namespace torcc
