#pragma once

#include "engine/context.hpp"
#include "engine/panel.hpp"

namespace torcc {

/// The panels of a brick of a product, laid out in `data`.
inline Panel panel_of(Role role, const ProductForm& form, const Sector& sector, const Brick& brick, Reals data) {
  const auto [rows, columns] = sector.sides(role, brick);
  return {data, rows, columns, sector.parities, form.of(role).transposed};
}
inline Panel left_panel(const ProductForm& form, const Sector& sector, const Brick& brick, Reals data) {
  return {data, {&sector.rows, brick.rows}, {&sector.depth, brick.depth}, sector.parities, form.left.transposed};
}
inline Panel right_panel(const ProductForm& form, const Sector& sector, const Brick& brick, Reals data) {
  return {data, {&sector.depth, brick.depth}, {&sector.columns, brick.columns}, sector.parities, form.right.transposed};
}
inline Panel result_panel(const ProductForm& form, const Sector& sector, const Brick& brick, Reals data) {
  return {data, {&sector.rows, brick.rows}, {&sector.columns, brick.columns}, sector.parities, form.result.transposed};
}

/// result (+)= left right, over the needed work in `brick`, which lies within the panels.
void multiply(const Context& context, const Sector& sector, const Brick& brick, const Panel& left, const Panel& right,
              const Panel& result, bool adds);

void zero(const Context& context, const Panel& panel);

}  // namespace torcc
