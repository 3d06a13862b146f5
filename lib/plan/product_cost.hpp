#pragma once

#include "plan/locality.hpp"
#include "plan/move_cost.hpp"
#include "plan/product_plan.hpp"
#include "plan/residency.hpp"

namespace torcc {

/// A program's intermediates, which take the precision of its run.
using Intermediates = Spots;

/// What the parts of a product line cost one rank. Making one samples some pieces of each matrix; its calls are then
/// cheap. It refers to the product and to the machine, and stays right when the product is cut again.
class ProductCost {
 public:
  ProductCost(const ProductPlan& product, const Intermediates& intermediates, const Machine& machine);

  /// Packing, GEMM and unpacking, with what is pulled from other nodes counted but not timed. `before` is the task that
  /// may have left a panel packed, or null. A defined operand is taken to be there.
  [[nodiscard]] Work task(const PanelTask& task, const PanelTask* before, Precision precision,
                          const Locality& locality = {}) const;
  /// Assembling a panel of the defined operand, a share `remote` of whose factors is pulled. Its operations are
  /// estimated too.
  [[nodiscard]] Work assembly(const PanelKey& panel, Precision precision, double remote = 0) const;

  // The parts of a task, for the back ends that share them out otherwise.
  /// Packing or unpacking the matrix's part of a brick, a share `remote` of which crosses between nodes.
  [[nodiscard]] Work moving(Role role, int sector, const Brick& brick, Precision precision, double remote) const;
  /// In steps of at most `step_depth`.
  [[nodiscard]] Work multiplying(int sector, const Brick& brick, Size step_depth, Precision precision) const;
  [[nodiscard]] Work gemm(double m, double n, double k, Precision precision) const;

 private:
  /// Sums over the sampled pieces of a matrix.
  struct Sample {
    Moves moves;
    double groups = 0, elements = 0;
  };
  /// The same for a defined operand, whose blocks are products.
  struct AssemblySample {
    Moves factors;
    double elements = 0;
    std::vector<std::array<double, 3>> products;
  };

  void sample(Role role, const Intermediates& intermediates);
  void sample_assembly(const Sector& sector, Size depth, Size column);
  /// What it costs that panels of so many elements in all, multiplied in `steps`, outgrow the cache.
  [[nodiscard]] double spill_seconds(double operands, double result, double steps, Precision precision) const;
  /// The way through the outbox of what belongs to other ranks, of a result of so many elements.
  [[nodiscard]] Work sending(double elements, const Locality& locality, Precision precision) const;
  [[nodiscard]] double misses(Precision precision) const;

  const ProductPlan& product_;
  const Machine& machine_;
  std::array<Sample, 3> samples_;
  AssemblySample assembly_;
  double elements_on_a_node_ = 0;
};

}  // namespace torcc
