#include "plan/pblas_cost.hpp"

#include <cmath>

#include "plan/cost.hpp"

namespace torcc {
namespace {

class PblasCost {
 public:
  PblasCost(const ProductPlan& product, const ProductCost& cost, const Locality& locality, Precision precision,
            const Machine& machine)
      : product_(product), cost_(cost), locality_(locality), precision_(precision), machine_(machine) {}

  [[nodiscard]] Work step(const Lockstep::Step& step) const {
    Work work = passing(Role::left, step);
    work += passing(Role::right, step);
    if (step.is_last) work += passing(Role::result, step);
    for (const Parity parity : product_.form().sectors[step.sector].parities) {
      const ByAxis<Size> block = lockstep_.longest(product_.form(), step.task, parity);
      work += call(block.rows, block.columns, block.depth * step.brick.depth.size());
    }
    work.seconds += barrier_seconds(machine_);
    return work;
  }

 private:
  /// Between the blocks and the block-cyclic matrix, which is cleared and then copied to or from a panel.
  [[nodiscard]] Work passing(Role role, const Lockstep::Step& step) const {
    const Sector& sector = product_.form().sectors[step.sector];
    const double share = 1.0 / sides_.across(role);
    const double elements = share * elements_in(sector, sector.sides(role, step.brick));
    Moves copies{.in_runs = elements, .passing = 2 * elements};
    (product_.form().of(role).transposed ? copies.in_runs : copies.transposed) += elements;
    Work work = work_of(copies, 1, precision_, machine_);
    if (role == Role::right && product_.definition()) {
      work.seconds += memory_seconds(elements * width(precision_), machine_);
      return work;
    }
    return work +=
           share * cost_.moving(role, step.sector, step.brick, precision_, locality_.remote[static_cast<int>(role)]);
  }

  /// SUMMA, on a rank's m by n part of the result.
  [[nodiscard]] Work call(double m, double n, double k) const {
    if (m * n * k == 0) return {};
    const double steps = std::ceil(k / pblas_step);
    Work work = steps * cost_.gemm(m, n, k / steps, precision_);
    work.seconds += (1 / machine_.rates.pblas_share - 1) * work.arithmetic_seconds;
    const double received = k * (m * (sides_.columns - 1) / sides_.columns + n * (sides_.rows - 1) / sides_.rows);
    work.remote_bytes = received * width(precision_);
    work.messages = steps * ((sides_.rows > 1 ? 1 : 0) + (sides_.columns > 1 ? 1 : 0));
    work.seconds += work.messages * barrier_seconds(machine_);  // The ranks wait for each broadcast.
    return work;
  }

  const ProductPlan& product_;
  const ProductCost& cost_;
  const Locality& locality_;
  Precision precision_;
  const Machine& machine_;
  const Lockstep& lockstep_ = *product_.lockstep();
  const ByAxis<int>& sides_ = lockstep_.grid().sides();
};

}  // namespace

Work pblas_work(const ProductPlan& product, const ProductCost& cost, const Locality& locality, Precision precision,
                const Machine& machine) {
  const PblasCost pblas(product, cost, locality, precision, machine);
  Work work;
  for (int round = 0; round < product.rounds(); ++round) {
    for (const Lockstep::Step& step : product.lockstep()->steps(0, round)) work += pblas.step(step);
  }
  // Nothing is hidden behind the arithmetic.
  if (machine.has_nodes()) work.seconds += network_seconds(work.remote_bytes, work.messages, machine);
  work.seconds += 2 * product.rounds() * barrier_seconds(machine);
  return work;
}

}  // namespace torcc
