#pragma once

#include "comm/world.hpp"
#include "core/matrix.hpp"
#include "plan/triple_form.hpp"
#include "tensor/engine.hpp"

namespace torcc::triple {

/// A cheap guess at each task's magnitude, up to a factor, with the same bits on every rank and layout.
class Weights {
 public:
  /// Collective. Reads the sum's guide once.
  Weights(Engine& engine, const World& world, const Form& form);

  /// One for each of the cell's tasks.
  [[nodiscard]] std::vector<double> of(const Cell& cell) const;

  struct Census {
    std::vector<double> counts;  ///< Of tasks that do not vanish, in each bin of weight.
    double total_weight = 0;
    Size heaviest = -1;
  };
  /// Collective.
  [[nodiscard]] Census census(const World& world) const;

 private:
  void read_guide(Engine& engine, int tile, Matrix& chunks_by_tile);
  [[nodiscard]] double of_outer(const std::array<Size, 3>& coordinates) const;

  const Form& form_;
  Matrix pairs_;                 ///< The guide's squares, summed over its inner letters.
  std::vector<double> singles_;  ///< And over its second outer letter too.
  std::vector<double> chunks_;   ///< The share of them that each chunk of the first inner letter has.
};

}  // namespace torcc::triple
