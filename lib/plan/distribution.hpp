#pragma once

#include <deque>
#include <span>

#include "tensor/shape.hpp"

namespace torcc {

/// Who owns the stored blocks of a shape: each rank gets a run of them in lexicographic order, of equal volume.
class Distribution {
 public:
  struct Place {
    Block block;
    int owner = 0;
    Size offset = 0;  ///< Elements from the start of the owner's part.
  };

  Distribution(const Shape& shape, int ranks);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Place& place(const Block& stored) const;
  [[nodiscard]] std::span<const Place> owned_by(int rank) const;
  /// In elements, padding included.
  [[nodiscard]] Size largest_part() const { return largest_part_; }
  [[nodiscard]] Size largest_block() const { return largest_block_; }

 private:
  Shape shape_;
  std::vector<Place> places_;
  Size largest_part_ = 0, largest_block_ = 0;
};

/// Tensors of one shape share one distribution.
class Distributions {
 public:
  explicit Distributions(int ranks) : ranks_(ranks) {}
  const Distribution& of(const Shape& shape);

 private:
  int ranks_;
  std::deque<Distribution> known_;
};

/// Blocks and panels start on cache lines in either precision.
constexpr Size padded(Size elements) { return round_up(elements, 16); }

}  // namespace torcc
