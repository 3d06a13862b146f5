#include "engine/panel.hpp"

#include <algorithm>

#include "plan/distribution.hpp"

namespace torcc {
namespace {

/// A box of a group's elements, with offsets and strides from the block to the panel.
struct Slab {
  Size from = 0, to = 0;
  std::array<Move::Dimension, max_order> dimensions{};
  int order = 0;
};

/// One slab for a whole group, or one for each row of a triangle.
std::vector<Slab> slabs_of(const Axis& axis, Size group, Parity parity, bool skips_diagonal, const Extents& strides,
                           Size panel_stride) {
  const auto edge = [&](int n) { return axis.indices()[n].space.tile(axis.group(group)[n]).size; };
  std::vector<Slab> slabs;
  if (axis.is_diagonal(group)) {
    const Size diagonal = parity == Parity::even ? 1 : 0;
    for (Size x = 0; x < edge(0); ++x) {
      const Size length = x + (skips_diagonal ? 0 : diagonal);
      if (length == 0) continue;
      slabs.push_back(
          {x * strides[0], triangle(x + diagonal - 1) * panel_stride, {{{length, strides[1], panel_stride}}}, 1});
    }
    return slabs;
  }
  Slab& slab = slabs.emplace_back(Slab{.order = static_cast<int>(axis.indices().size())});
  for (int n = slab.order - 1; n >= 0; --n) {
    slab.dimensions[n] = {edge(n), strides[n], panel_stride};
    panel_stride *= edge(n);
  }
  return slabs;
}

}  // namespace

Size Panel::start_of(int part) const {
  Size start = 0;
  for (const Parity parity : std::span(*parities_).first(part)) {
    start += padded(rows_.axis->size(rows_.groups, parity) * columns_.axis->size(columns_.groups, parity));
  }
  return start;
}

Panel Panel::piece_at(Reals data, Size row, Size column) const {
  return {data, {rows_.axis, single(row)}, {columns_.axis, single(column)}, *parities_, transposed_};
}

MatrixView Panel::matrix(int part, Size row, Size column) const {
  const Parity parity = (*parities_)[part];
  const Side& contiguous = transposed_ ? rows_ : columns_;
  const MatrixView whole{data_ + start_of(part), contiguous.axis->size(contiguous.groups, parity), transposed_};
  return whole.from(rows_.axis->size({rows_.groups.begin, row}, parity),
                    columns_.axis->size({columns_.groups.begin, column}, parity));
}

void Panel::pack(int part, Size row, Size column, const MatrixTerm& term, const BlockView& block, bool adds,
                 MoveList& moves) const {
  std::array<Extents, 2> strides{};
  for (std::size_t mode = 0; mode < term.term.indices.size(); ++mode) {
    strides[term.modes[mode].first][term.modes[mode].second] = block.strides[mode];
  }
  const Parity parity = (*parities_)[part];
  const MatrixView piece = matrix(part, row, column);
  const auto across =
      slabs_of(*columns_.axis, column, parity, term.skips_diagonal[1], strides[1], piece.column_stride());
  const std::size_t first = moves.size();
  for (const Slab& down : slabs_of(*rows_.axis, row, parity, term.skips_diagonal[0], strides[0], piece.row_stride())) {
    for (const Slab& along : across) {
      Move& move = moves.emplace_back(Move{block.data + (down.from + along.from), piece.data + (down.to + along.to),
                                           down.dimensions, block.factor * term.term.coefficient, adds});
      move.beside_previous = moves.size() > first + 1;
      std::copy_n(along.dimensions.begin(), along.order, move.dimensions.begin() + down.order);
    }
  }
}

void Panel::unpack(int part, Size row, Size column, const MatrixTerm& term, const BlockView& block, bool adds,
                   MoveList& moves) const {
  const std::size_t first = moves.size();
  pack(part, row, column, term, block, adds, moves);
  for (Move& move : std::span(moves).subspan(first)) {
    std::swap(move.from, move.to);
    for (Move::Dimension& dimension : move.dimensions) std::swap(dimension.from_stride, dimension.to_stride);
  }
}

Move Panel::copy(int part, Size row, Size column, const Panel* source) const {
  const Parity parity = (*parities_)[part];
  const MatrixView to = matrix(part, row, column);
  const MatrixView from = source != nullptr ? source->matrix(part, row, column) : MatrixView{};
  return matrix_copy(rows_.axis->size(single(row), parity), columns_.axis->size(single(column), parity), from, to);
}

MoveList Panel::copy(Size row, Size column, const Panel& source) const {
  MoveList moves;
  for (int part = 0; part < parts(); ++part) moves.push_back(copy(part, row, column, &source));
  return moves;
}

bool Panel::is_unpacked(Size row, Size column) const {
  return !rows_.axis->is_diagonal(row) && !columns_.axis->is_diagonal(column);
}

}  // namespace torcc
