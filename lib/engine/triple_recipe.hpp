#pragma once

#include "engine/triple_device_panels.hpp"

namespace torcc::triple {

/// The products that a device makes for a cell, and where the energy kernel then finds each term of each orbit. One
/// serves all cells of the same shape. Offsets count from the operands of Y, after which the products lie.
class Recipe {
 public:
  /// Either each product is one GEMM over all of the cell's outer letters, or it is a batch with one for each task.
  enum class Scope { cell, task };

  /// A contribution on one arrangement of the chunks.
  struct Side {
    Contribution::Side side;
    Three chunks{};
    [[nodiscard]] PanelLayout panel(const Form& form, const Three& tiles) const {
      return {form, side.panel(tiles, chunks)};
    }
  };
  /// scalars[rows, depth] vectors[columns, depth], on one sector.
  struct Product {
    Side scalars, vectors;
    std::size_t sector = 0;
    Size rows = 0, columns = 0;
    Size offset = 0, stride = 0;
  };
  struct Copy {
    Side operand;
    Size offset = 0;
  };

  /// Equal for cells that can share a recipe.
  static std::vector<Size> shape_of(const Form& form, const Cell& cell);

  Recipe(const Form& form, const Cell& cell, Scope scope, Size y_elements);

  std::vector<Product> products;
  std::vector<Copy> copies;  ///< Of Y's operands.
  Size elements = 0;         ///< Of all products: for the cell, or for each task.
  /// All but the tasks, the slices and the addresses.
  kernels::TripleEnergy kernel;
  /// The kernel's orbits, and then its sources.
  std::vector<std::byte> table;
};

}  // namespace torcc::triple
