#pragma once

#include "plan/product_cost.hpp"

namespace torcc {

/// The depth that the reference PBLAS broadcast and multiply at a time.
inline constexpr Size pblas_step = 32;

/// What one rank spends on a product of the scalapack back end, but for assembling a defined operand. All ranks
/// multiply matrices that are padded to the same size.
Work pblas_work(const ProductPlan& product, const ProductCost& cost, const Locality& locality, Precision precision,
                const Machine& machine);

}  // namespace torcc
