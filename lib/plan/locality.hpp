#pragma once

#include "plan/product_plan.hpp"

namespace torcc {

class StagePlan;

/// How much of what a rank packs and unpacks in a product belongs to others.
struct Locality {
  std::array<double, 3> remote{};  ///< By Role, the share that crosses between nodes.
  double leaving = 0;              ///< The share of the result that goes through the outbox.
};

/// From the owners of a sample of the rank's pieces.
Locality locality_of(const ProductPlan& product, int rank, const StagePlan& plan);
/// The share of a tensor's remote blocks that a line must pull, rather than find among the stage's copies.
double uncopied_share(const Tensor& tensor, const StagePlan& plan);

/// Item `n` of a sample of [0, total) that is even, and falls in with no period.
Size scattered(Size n, Size total);
double pieces_in(const std::pair<Side, Side>& sides);
/// With all parities.
double elements_in(const Sector& sector, const std::pair<Side, Side>& sides);

}  // namespace torcc
