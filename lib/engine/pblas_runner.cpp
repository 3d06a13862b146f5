#include "engine/lockstep_runner.hpp"
#include "plan/pblas_cost.hpp"

extern "C" {
void psgemm_(const char*, const char*, const int*, const int*, const int*, const float*, const float*, const int*,
             const int*, const int*, const float*, const int*, const int*, const int*, const float*, float*, const int*,
             const int*, const int*);
void pdgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
             const int*, const int*, const double*, const int*, const int*, const int*, const double*, double*,
             const int*, const int*, const int*);
}

namespace torcc {
namespace {

/// A rank's part of one parity of a block-cyclic matrix. The depth is dealt group by group, each padded to one block.
/// A rank's rows, and its columns, are padded to one block too: they were dealt by the plan.
struct LocalMatrix {
  MatrixView view;
  Size elements = 0;
  std::array<int, 9> descriptor{};
};

/// Each step is one call of the PBLAS for each parity, by all ranks.
class PblasRunner final : public LockstepRunner {
 public:
  using LockstepRunner::LockstepRunner;

  bool run(int round) override {
    for (const Step& step : lockstep.steps(context.world.rank(), round)) {
      const std::vector<LocalMatrix> left = load(Role::left, step);
      const std::vector<LocalMatrix> right = load(Role::right, step);
      const std::vector<LocalMatrix> result = lay_out(Role::result, step);
      if (step.is_first) clear(result);
      // The PBLAS spin while they wait, so the ranks meet here, where they yield and can agree to stop.
      context.synchronize();
      for (std::size_t part = 0; part < result.size(); ++part) multiply(left[part], right[part], result[part]);
      context.counters.flops += 2 * sector_of(step).multiply_adds(step.brick);
      if (step.is_last) unload(step, result);
    }
    return true;
  }

 private:
  const ByAxis<int> sides_ = lockstep.grid().sides(), place_ = lockstep.grid().place(context.world.rank());
  const BlacsGrid& blacs_ = teams.blacs(lockstep.grid());

  [[nodiscard]] std::vector<LocalMatrix> lay_out(Role role, const Step& step) const {
    std::vector<LocalMatrix> parts;
    Reals data = exchanged(role);
    const Size groups = step.brick.depth.size();
    for (const Parity parity : sector_of(step).parities) {
      const ByAxis<Size> block = lockstep.longest(form, step.task, parity);
      const Size local_depth = block.depth * ceil_div(groups, sides_.across(role));
      const ByAxis<Size> whole{block.rows * sides_.rows, block.columns * sides_.columns, block.depth * groups};
      const auto [rows, columns] = whole.of(role);
      const auto [block_rows, block_columns] = block.of(role);
      const auto [local_rows, local_columns] = ByAxis<Size>{block.rows, block.columns, local_depth}.of(role);
      parts.push_back({{data, local_rows, true},
                       local_rows * local_columns,
                       blacs_.descriptor(rows, columns, block_rows, block_columns, local_rows)});
      data = data + padded(local_rows * local_columns);
    }
    return parts;
  }

  void clear(const std::vector<LocalMatrix>& parts) const {
    std::vector<MoveList> zeros;
    zeros.reserve(parts.size());
    for (const LocalMatrix& part : parts) zeros.push_back({Move::contiguous({}, part.view.data, part.elements)});
    context.apply(zeros);
  }

  /// Where the right operand's zeros begin in a depth group.
  [[nodiscard]] Size end_of_triangle(const Step& step, Size group) const {
    Size end = step.brick.columns.end;
    while (end > step.brick.columns.begin && sector_of(step).first_depth(end - 1) > group) --end;
    return end;
  }

  /// Packs this rank's depth groups of an operand, and copies them into their blocks.
  [[nodiscard]] std::vector<LocalMatrix> load(Role role, const Step& step) const {
    std::vector<LocalMatrix> parts = lay_out(role, step);
    clear(parts);
    const bool is_left = role == Role::left;
    if ((is_left ? step.brick.rows : step.brick.columns).empty()) return parts;
    const std::optional<Panel> defined =
        is_defined(role) ? std::optional(buffers.defined_panel(plan.key(step.sector, step.brick))) : std::nullopt;
    std::vector<MoveList> packing, copies;
    buffers.fetcher().clear();
    Reals unused = buffers.memory(role);
    Step strip = step;
    for (Size number = place_.across(role); number < step.brick.depth.size(); number += sides_.across(role)) {
      const Size group = step.brick.depth.begin + number;
      strip.brick.depth = single(group);
      if (!is_left) strip.brick.columns.end = end_of_triangle(step, group);
      const Panel packed = panel(role, strip, unused);
      unused = unused + packed.size();
      if (!defined) plan_packing(packed, form.of(role).terms, !is_left && form.triangular, buffers.fetcher(), packing);
      for (int part = 0; part < packed.parts(); ++part) {
        const Size block = parts[part].descriptor[is_left ? 5 : 4];
        const Size start = number / sides_.across(role) * block;
        const MatrixView from =
            (defined ? *defined : packed).matrix(part, packed.rows().groups.begin, packed.columns().groups.begin);
        const auto [rows, columns] = packed.extents(part);
        copies.push_back({matrix_copy(rows, columns, from,
                                      is_left ? parts[part].view.from(0, start) : parts[part].view.from(start, 0))});
      }
    }
    buffers.fetcher().wait();
    context.apply(packing);
    context.apply(copies);
    return parts;
  }

  void multiply(const LocalMatrix& left, const LocalMatrix& right, const LocalMatrix& result) const {
    const int m = result.descriptor[2], n = result.descriptor[3], k = left.descriptor[3], first = 1;
    if (m == 0 || n == 0 || k == 0) return;
    const auto call = [&]<class Real>(auto pgemm, Real one) {
      pgemm("N", "N", &m, &n, &k, &one, left.view.data.as<Real>(), &first, &first, left.descriptor.data(),
            right.view.data.as<Real>(), &first, &first, right.descriptor.data(), &one, result.view.data.as<Real>(),
            &first, &first, result.descriptor.data());
    };
    context.precision == Precision::fp32 ? call(psgemm_, 1.0F) : call(pdgemm_, 1.0);
    // The PBLAS do not say what they send. This is what a rank lacks of its rows and columns, in SUMMA's steps.
    const double lacking =
        1.0 * k * (1.0 * m * (sides_.columns - 1) + 1.0 * n * (sides_.rows - 1)) / (sides_.rows * sides_.columns);
    const int broadcasts = (sides_.rows > 1 ? 1 : 0) + (sides_.columns > 1 ? 1 : 0);
    context.counters.add({lacking * width(context.precision), 1.0 * broadcasts * ceil_div(k, pblas_step)});
  }

  void unload(const Step& step, const std::vector<LocalMatrix>& result) const {
    const Sector& sector = sector_of(step);
    std::vector<MoveList> copies;
    for (const Parcel& parcel : routes.outgoing[step.task]) {
      const Panel piece = panel(Role::result, step, {}).piece_at(outbox() + parcel.offset, parcel.row, parcel.column);
      for (int part = 0; part < piece.parts(); ++part) {
        const Parity parity = sector.parities[part];
        const MatrixView from =
            result[part].view.from(sector.rows.size({step.brick.rows.begin, parcel.row}, parity),
                                   sector.columns.size({step.brick.columns.begin, parcel.column}, parity));
        const auto [rows, columns] = piece.extents(part);
        copies.push_back({matrix_copy(rows, columns, from, piece.matrix(part, parcel.row, parcel.column))});
      }
    }
    context.apply(copies);
  }
};

}  // namespace

std::unique_ptr<LockstepRunner> pblas_runner(const Context& context, const ProductPlan& plan, const Routes& routes,
                                             TaskRunner& buffers, Teams& teams) {
  return std::make_unique<PblasRunner>(context, plan, routes, buffers, teams);
}

}  // namespace torcc
