#pragma once

#include "kernel/lanes.hpp"
#include "tensor/triple_sum.hpp"

namespace torcc::triple {

/// Consecutive coordinates of one segment. `tile` is the first tile of that segment, and stands for its symmetry.
struct Stretch {
  Range range;
  int tile = 0;
};

/// The parts of a space's segments that lie in `within`.
std::vector<Stretch> stretches(const Space& space, Range within);

/// The work array holds the cube of a chunk, in up to six orders if there are several chunks.
inline constexpr Size largest_single_chunk = 32, largest_chunk = 20;

/// A value for each of the three inner, or outer, letters.
using Three = std::array<int, 3>;
/// The places of the first two outer letters in their tiles. The third runs over the lanes.
using Pair = std::array<int, 2>;

/// Three tiles of the outer space and three chunks of the inner one, the latter in all their orders.
struct Cell {
  Three tiles{}, chunks{};
  Range tasks;  ///< One for each of its pairs.
};

/// Numbers the tasks of a triple sum, in a way that depends on the segments alone. Saved progress refers to these
/// numbers: a change here needs a new scheme number there.
class Grid {
 public:
  explicit Grid(const TripleSum& sum);

  /// Largest first.
  [[nodiscard]] const std::vector<Stretch>& tiles() const { return tiles_; }
  [[nodiscard]] const std::vector<Range>& chunks() const { return chunks_; }
  [[nodiscard]] Size longest_chunk() const;
  [[nodiscard]] const std::vector<Three>& tile_triples() const { return tile_triples_; }
  [[nodiscard]] const std::vector<Three>& chunk_triples() const { return chunk_triples_; }
  [[nodiscard]] Size task_count() const { return first_tasks_.back() * std::ssize(chunk_triples_); }

  [[nodiscard]] Cell cell(Size tile_triple, Size chunk_triple) const;
  [[nodiscard]] Cell cell_of(Size task) const;
  [[nodiscard]] std::vector<Pair> pairs(const Three& tiles) const;
  /// For each lane, how many ordered outer triples it stands for: 0 if it is padding, or another task's.
  [[nodiscard]] Lanes multiplicities(const Three& tiles, Pair pair) const;
  /// The distinct orders of the chunks that have to be computed.
  [[nodiscard]] std::vector<Three> arrangements(const Three& chunks) const;

 private:
  [[nodiscard]] int size(int tile) const { return static_cast<int>(tiles_[tile].range.size()); }
  [[nodiscard]] int pair_count(const Three& tiles) const;

  bool antisymmetric_;
  std::vector<Stretch> tiles_;
  std::vector<Range> chunks_;
  std::vector<Three> tile_triples_, chunk_triples_;
  std::vector<Size> first_tasks_{0};
};

}  // namespace torcc::triple
