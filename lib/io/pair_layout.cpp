#include "io/pair_layout.hpp"

#include <algorithm>

namespace torcc {
namespace {

constexpr int irreps = 8;

PairLayout::Rows rows_of_pair(const std::vector<Segment>& virtuals, int spin, int irrep, bool spin_orbitals) {
  PairLayout::Rows rows;
  for (const Segment& left : virtuals) {
    Range partner;
    Size begin = 0;
    for (const Segment& right : virtuals) {
      if (left.spin + right.spin == spin && (left.irrep ^ right.irrep) == irrep) partner = {begin, begin + right.size};
      begin += right.size;
    }
    for (Size n = 0; n < left.size; ++n) {
      const Size a = std::ssize(rows.columns);
      const Range columns{partner.begin, spin_orbitals ? std::clamp(a, partner.begin, partner.end) : partner.end};
      rows.columns.push_back(columns);
      rows.starts.push_back(rows.starts.back() + columns.size());
    }
  }
  return rows;
}

}  // namespace

PairLayout::PairLayout(const std::vector<Segment>& occupied, const std::vector<Segment>& virtuals) {
  for (const Segment& segment : occupied) segment_of_.insert(segment_of_.end(), segment.size, segment);
  for (const Segment& segment : virtuals) virtuals_ += segment.size;
  spin_orbitals_ = !occupied.empty() && occupied.front().spin != 0;
  for (const int spin : {-2, 0, 2}) {
    for (int irrep = 0; irrep < irreps; ++irrep) rows_.push_back(rows_of_pair(virtuals, spin, irrep, spin_orbitals_));
  }
  rows_.push_back({std::vector<Range>(virtuals_), std::vector<Size>(virtuals_ + 1)});

  largest_record_ = this->occupied() * virtuals_;
  offsets_ = {0, largest_record_};
  for (Size i = 0; i < this->occupied(); ++i) {
    for (Size j = 0; j <= i; ++j) {
      const Size length = rows(i, j).starts.back();
      largest_record_ = std::max(largest_record_, length);
      offsets_.push_back(offsets_.back() + length);
    }
  }
}

const PairLayout::Rows& PairLayout::rows(Size i, Size j) const {
  if (spin_orbitals_ && i == j) return rows_.back();
  const Segment &first = segment_of_[i], &second = segment_of_[j];
  return rows_[((first.spin + second.spin) / 2 + 1) * irreps + (first.irrep ^ second.irrep)];
}

Range share_of_records(std::span<const Size> offsets, Size parts, Size part) {
  const auto edge = [&](Size n) -> Size {
    if (n == parts) return std::ssize(offsets) - 1;
    return std::ranges::lower_bound(offsets, share(offsets.back(), parts, n).begin) - offsets.begin();
  };
  return {edge(part), edge(part + 1)};
}

}  // namespace torcc
