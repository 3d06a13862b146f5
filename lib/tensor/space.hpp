#pragma once

#include <memory>
#include <vector>

#include "core/size.hpp"

namespace torcc {

/// Consecutive functions of one spin and one irrep. Segments belong to the problem; tiles belong to the layout.
struct Segment {
  Size size = 0;
  int spin = 0;   ///< +1 alpha, -1 beta, 0 for spatial orbitals and auxiliary functions.
  int irrep = 0;  ///< 0 to 7; products are XORs.
  bool operator==(const Segment&) const = default;
};

/// Consecutive functions of one segment: one edge of a block.
struct Tile {
  Size begin = 0, size = 0;
  int spin = 0, irrep = 0;
  int segment = 0;  ///< Numbered through the whole space, leaving out empty ones.
};

/// What an index runs over: a range of tiles. A subspace keeps the tile numbers and coordinates of its whole space.
class Space {
 public:
  Space() = default;
  /// Cuts each segment evenly into tiles of at most `largest_tile`.
  Space(const std::vector<Segment>& segments, Size largest_tile);
  /// A new whole space: `front`'s tiles, then `back`'s.
  static Space join(const Space& front, const Space& back);
  [[nodiscard]] Space subspace(int first_tile, int end_tile) const;

  [[nodiscard]] int first_tile() const { return first_; }
  [[nodiscard]] int end_tile() const { return end_; }
  [[nodiscard]] int tile_count() const { return end_ - first_; }
  [[nodiscard]] const Tile& tile(int number) const { return (*tiles_)[number]; }
  /// The coordinates of its functions.
  [[nodiscard]] Range range() const;
  [[nodiscard]] Size size() const { return range().size(); }
  /// Its non-empty segments, in order.
  [[nodiscard]] std::vector<Segment> segments() const;

  [[nodiscard]] bool contains(int tile) const { return first_ <= tile && tile < end_; }
  [[nodiscard]] bool contains(const Space& part) const;
  bool operator==(const Space&) const = default;

 private:
  std::shared_ptr<const std::vector<Tile>> tiles_;
  int first_ = 0, end_ = 0;
};

/// The index spaces of a correlated calculation. `all` is `occupied`, then `virtuals`.
struct Spaces {
  Space all, occupied, virtuals, auxiliary;
  bool spin_orbitals = false;

  Spaces(const Space& occupied, const Space& virtuals, Space auxiliary, bool spin_orbitals);
};

}  // namespace torcc
