#pragma once

#include <span>
#include <vector>

#include "tensor/space.hpp"

namespace torcc {

/// How a checkpoint lays amplitudes out in one vector, whatever their tiles. Record 0 is t(i,a). Then each pair i >= j
/// has a record with the T(i,a,j,b) that symmetry allows, row by row; for spin orbitals only those with i > j and
/// a > b. Virtual orbitals count from 0 here.
class PairLayout {
 public:
  /// One pair's record: row a has the elements of `columns[a]`, from `starts[a]`.
  struct Rows {
    std::vector<Range> columns;
    std::vector<Size> starts{0};
  };

  PairLayout(const std::vector<Segment>& occupied, const std::vector<Segment>& virtuals);
  explicit PairLayout(const Spaces& spaces) : PairLayout(spaces.occupied.segments(), spaces.virtuals.segments()) {}

  [[nodiscard]] Size occupied() const { return std::ssize(segment_of_); }
  [[nodiscard]] Size virtuals() const { return virtuals_; }
  [[nodiscard]] bool spin_orbitals() const { return spin_orbitals_; }
  /// Where each record begins, and then the vector's length.
  [[nodiscard]] const std::vector<Size>& offsets() const { return offsets_; }
  [[nodiscard]] Size length() const { return offsets_.back(); }
  [[nodiscard]] Size largest_record() const { return largest_record_; }

  [[nodiscard]] static Size record(Size i, Size j) { return 1 + triangle(i) + j; }
  [[nodiscard]] const Rows& rows(Size i, Size j) const;

 private:
  std::vector<Segment> segment_of_;  ///< By occupied orbital.
  Size virtuals_ = 0, largest_record_ = 0;
  bool spin_orbitals_ = false;
  std::vector<Rows> rows_;  ///< By the pair's spin and irrep; the last is empty.
  std::vector<Size> offsets_;
};

/// T(i,a,j,b) as a matrix in a and b, for i and j in either order, over the pair's record.
class PairMatrix {
 public:
  PairMatrix(const PairLayout& layout, Size i, Size j, const double* record)
      : rows_(layout.rows(i, j)), record_(record), antisymmetric_(layout.spin_orbitals()), swapped_(i < j) {}

  double operator()(Size a, Size b) const {
    if (swapped_) std::swap(a, b);
    if (!antisymmetric_ || a >= b) return stored(a, b);
    return -stored(b, a);
  }

 private:
  [[nodiscard]] double stored(Size row, Size column) const {
    const Range& columns = rows_.columns[row];
    return columns.begin <= column && column < columns.end ? record_[rows_.starts[row] + column - columns.begin] : 0;
  }

  const PairLayout::Rows& rows_;
  const double* record_;
  bool antisymmetric_, swapped_;
};

/// The records of part `part` when they are dealt out in `parts` runs of about equal length.
Range share_of_records(std::span<const Size> offsets, Size parts, Size part);

}  // namespace torcc
