#pragma once

#include "engine/context.hpp"
#include "engine/panel.hpp"

namespace torcc {

/// A panel of a brick of a product, laid out in `data`.
inline Panel panel_of(Role role, const ProductForm& form, const Sector& sector, const Brick& brick, Reals data) {
  const auto [rows, columns] = sector.sides(role, brick);
  return {data, rows, columns, sector.parities, form.of(role).transposed};
}

/// result (+)= left right, over the needed work in `brick`, which lies within the panels.
void multiply(const Context& context, const Sector& sector, const Brick& brick, const Panel& left, const Panel& right,
              const Panel& result, bool adds);

void zero(const Context& context, const Panel& panel);

}  // namespace torcc
