#include "engine/triple_weights.hpp"

#include <algorithm>
#include <numeric>

#include "plan/triple_sampling.hpp"

namespace torcc::triple {

Weights::Weights(Engine& engine, const World& world, const Form& form) : form_(form) {
  const Grid& grid = form.grid();
  const Range outer = form.sum().outer[0].space.range();
  // Each element of these is summed by one rank, in an order that the grid fixes.
  pairs_ = Matrix(outer.size(), outer.size());
  Matrix chunks_by_tile(std::ssize(grid.tiles()), std::ssize(grid.chunks()));
  for (int tile = world.rank(); tile < chunks_by_tile.rows; tile += world.size())
    read_guide(engine, tile, chunks_by_tile);
  world.sum(pairs_.values);
  world.sum(chunks_by_tile.values);

  const double total = std::accumulate(chunks_by_tile.values.begin(), chunks_by_tile.values.end(), 0.0);
  chunks_.resize(chunks_by_tile.columns);
  for (Size n = 0; total > 0 && n < std::ssize(chunks_by_tile.values); ++n) {
    chunks_[n % chunks_by_tile.columns] += chunks_by_tile.values[n] / total;
  }
  singles_.resize(pairs_.rows);
  for (Size n = 0; n < std::ssize(pairs_.values); ++n) singles_[n / pairs_.columns] += pairs_.values[n];
}

void Weights::read_guide(Engine& engine, int tile, Matrix& chunks_by_tile) {
  const Grid& grid = form_.grid();
  const Size origin = form_.sum().outer[0].space.range().begin;
  const Range first = grid.tiles()[tile].range;
  std::vector<double> values;
  for (const Stretch& other : grid.tiles()) {
    const Range second = other.range;
    for (Size chunk = 0; chunk < chunks_by_tile.columns; ++chunk) {
      for (const Range& partners : grid.chunks()) {
        const Box box{grid.chunks()[chunk], first, partners, second};
        values.resize(volume(box));
        engine.read(form_.sum().guide, box, values);
        double squares = 0;
        for (Size row = 0; row * second.size() < std::ssize(values); ++row) {
          double* sums = &pairs_(first.begin - origin + row / partners.size() % first.size(), second.begin - origin);
          const double* from = &values[row * second.size()];
          for (Size n = 0; n < second.size(); ++n) sums[n] += from[n] * from[n];
          squares += std::transform_reduce(from, from + second.size(), from, 0.0);
        }
        chunks_by_tile(tile, chunk) += squares;
      }
    }
  }
}

// Each product joins an operand with two of the outer letters to one with the third.
double Weights::of_outer(const std::array<Size, 3>& coordinates) const {
  const auto [x, y, z] = coordinates;
  return pairs_(x, y) * singles_[z] + pairs_(x, z) * singles_[y] + pairs_(y, z) * singles_[x];
}

std::vector<double> Weights::of(const Cell& cell) const {
  const Grid& grid = form_.grid();
  const Size origin = form_.sum().outer[0].space.range().begin;
  const auto first = [&](int letter) { return grid.tiles()[cell.tiles[letter]].range.begin - origin; };
  double of_inner = static_cast<double>(grid.arrangements(cell.chunks).size());
  for (const int chunk : cell.chunks) of_inner *= chunks_[chunk];
  std::vector<double> weights;
  for (const Pair& pair : grid.pairs(cell.tiles)) {
    const Lanes multiplicities = grid.multiplicities(cell.tiles, pair);
    double weight = 0;
    for (int lane = 0; lane < lane_count; ++lane) {
      if (multiplicities[lane] == 0) continue;
      weight += multiplicities[lane] * of_outer({first(0) + pair[0], first(1) + pair[1], first(2) + lane});
    }
    weights.push_back(weight * of_inner);
  }
  return weights;
}

Weights::Census Weights::census(const World& world) const {
  const Grid& grid = form_.grid();
  Census census{std::vector<double>(bin_count)};
  std::array<double, 2> heaviest{-1, -1};  // Its weight and its number.
  for (Size tiles = world.rank(); tiles < std::ssize(grid.tile_triples()); tiles += world.size()) {
    for (Size chunks = 0; chunks < std::ssize(grid.chunk_triples()); ++chunks) {
      const Cell cell = grid.cell(tiles, chunks);
      if (form_.task_flops(cell) == 0) continue;
      Size number = cell.tasks.begin;
      for (const double weight : of(cell)) {
        census.counts[bin_of(weight)] += 1;
        heaviest = std::max(heaviest, {weight, static_cast<double>(number++)});
      }
    }
  }
  world.sum(census.counts);
  for (int bin = 0; bin < bin_count; ++bin) census.total_weight += census.counts[bin] * weight_of(bin);
  census.heaviest = static_cast<Size>(std::ranges::max(world.gather(std::vector{heaviest}))[1]);
  return census;
}

}  // namespace torcc::triple
