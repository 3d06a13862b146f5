#pragma once

#include <deque>
#include <span>

#include "tensor/shape.hpp"

namespace torcc {

struct Machine;

enum class Ownership {
  /// Each rank has a run of the blocks in lexicographic order.
  runs,
  /// Blocks are dealt out in a fixed random order, so that any slab of a tensor has owners all over the machine. Those
  /// that differ only in the order of like modes stay together.
  scattered,
};

/// Who owns the stored blocks of a shape. All ranks get about the same volume.
class Distribution {
 public:
  struct Place {
    Block block;
    int owner = 0;
    Size offset = 0;  ///< Elements from the start of the owner's part.
  };

  Distribution(const Shape& shape, int ranks, Ownership ownership = Ownership::runs);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Place& place(const Block& stored) const;
  [[nodiscard]] std::span<const Place> owned_by(int rank) const;
  /// In elements, padding included.
  [[nodiscard]] Size largest_part() const { return largest_part_; }
  [[nodiscard]] Size largest_block() const { return largest_block_; }

 private:
  Shape shape_;
  std::vector<Place> places_;                   ///< By owner, and then by block.
  std::vector<std::pair<Block, int>> numbers_;  ///< Of the places, by block.
  Size largest_part_ = 0, largest_block_ = 0;
};

/// Tensors of one shape share one distribution.
class Distributions {
 public:
  explicit Distributions(int ranks) : ranks_(ranks) {}
  /// Scattered for products on a torus: their ranks all use one slab at a time, which would swamp the links of its
  /// owners.
  explicit Distributions(const Machine& machine);
  const Distribution& of(const Shape& shape);

 private:
  int ranks_;
  Ownership ownership_ = Ownership::runs;
  std::deque<Distribution> known_;
};

/// Blocks and panels start on cache lines in either precision.
constexpr Size padded(Size elements) { return round_up(elements, 16); }

}  // namespace torcc
