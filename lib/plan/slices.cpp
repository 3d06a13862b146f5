#include "plan/slices.hpp"

#include <algorithm>

#include "plan/distribution.hpp"

namespace torcc {

Slices::Slices(const ProductForm& form, const Sector& sector, const Brick& brick, Role role, int members)
    : pieces_(members) {
  const auto [rows, columns] = sector.sides(role, brick);
  // By the size of their blocks, since that bounds both what is pulled and what is packed.
  const auto weight = [down = rows.axis, across = columns.axis](const Piece& piece) {
    return padded(down->size(single(piece.row)) * across->size(single(piece.column)));
  };
  std::vector<Piece> all;
  Size total = 0;
  for (Size row = rows.groups.begin; row < rows.groups.end; ++row) {
    for (Size column = columns.groups.begin; column < columns.groups.end; ++column) {
      if (role == Role::result && !sector.needed(row, column)) continue;
      if (role == Role::right && form.triangular && row < sector.first_depth(column)) continue;
      total += weight(all.emplace_back(Piece{row, column}));
    }
  }
  Size before = 0, filled = 0;
  for (Piece piece : all) {
    std::vector<Piece>& run = pieces_[(2 * before + weight(piece)) * members / (2 * total)];
    piece.offset = run.empty() ? 0 : filled;
    filled = piece.offset + sector.panel_size(*rows.axis, single(piece.row), *columns.axis, single(piece.column));
    stride_ = std::max(stride_, filled);
    before += weight(piece);
    run.push_back(piece);
  }
}

}  // namespace torcc
