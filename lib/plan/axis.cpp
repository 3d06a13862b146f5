#include "plan/axis.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace torcc {

Axis::Axis(Indices indices, std::vector<Block> groups, bool paired)
    : indices_(std::move(indices)), groups_(std::move(groups)), paired_(paired), offsets_{{{0}, {0}, {0}}} {
  for (Size number = 0; number < std::ssize(groups_); ++number) {
    Size elements = 1;
    for (std::size_t n = 0; n < indices_.size(); ++n) elements *= indices_[n].space.tile(groups_[number][n]).size;
    std::array<Size, 3> sizes{elements, elements, elements};
    if (is_diagonal(number)) {
      const Size edge = indices_[0].space.tile(groups_[number][0]).size;
      sizes = {elements, triangle(edge), triangle(edge - 1)};
    }
    for (int parity = 0; parity < 3; ++parity) offsets_[parity].push_back(offsets_[parity].back() + sizes[parity]);
  }
}

Size Axis::largest_group(Parity parity) const {
  Size most = 0;
  for (Size group = 0; group < groups().end; ++group) most = std::max(most, size(single(group), parity));
  return most;
}

std::vector<Range> Axis::cut(Range groups, Size limit) const {
  std::vector<Range> runs;
  while (!groups.empty()) {
    const Size even_share = ceil_div(size(groups), ceil_div(size(groups), limit));
    Range run = single(groups.begin);
    while (run.end < groups.end && size(run) < even_share && size({run.begin, run.end + 1}) <= limit) ++run.end;
    runs.push_back(run);
    groups.begin = run.end;
  }
  return runs;
}

Axis Axis::reordered(const std::vector<Size>& order) const {
  std::vector<Block> groups;
  groups.reserve(order.size());
  for (const Size number : order) groups.push_back(groups_[number]);
  return {indices_, std::move(groups), paired_};
}

MatrixTerm::MatrixTerm(Term term, const Indices& first_axis, const Indices& second_axis,
                       std::array<bool, 2> skips_diagonal)
    : term(std::move(term)), skips_diagonal(skips_diagonal) {
  for (std::size_t mode = 0; mode < this->term.indices.size(); ++mode) {
    const Index& index = this->term.indices[mode];
    const int in_first = position(first_axis, index);
    modes[mode] = in_first >= 0 ? std::pair(0, in_first) : std::pair(1, position(second_axis, index));
    TORCC_ASSERT(modes[mode].second >= 0);
  }
}

Block MatrixTerm::block(const Block& first_group, const Block& second_group) const {
  Block tiles{};
  for (std::size_t mode = 0; mode < term.indices.size(); ++mode) {
    tiles[mode] = (modes[mode].first == 0 ? first_group : second_group)[modes[mode].second];
  }
  return tiles;
}

std::vector<Space> spaces_of(const Indices& indices) {
  std::vector<Space> spaces;
  for (const Index& index : indices) spaces.push_back(index.space);
  return spaces;
}

}  // namespace torcc
