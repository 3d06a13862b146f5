#include "plan/product_cost.hpp"

#include <algorithm>

#include "kernel/thin_gemm.hpp"
#include "plan/cost.hpp"

namespace torcc {
namespace {

constexpr Size sampled_pieces = 48;
/// It is written to memory and read back, partly beside other work.
constexpr double passes_of_a_spilled_panel = 1.5;

/// Calls `visit(sector, first, second)` with all of a matrix's pieces, or with some that are spread evenly over it.
template <class Visit>
void for_sampled_pieces(Role role, const ProductForm& form, const Visit& visit) {
  const auto count_in = [&](const Sector& sector) {
    return static_cast<Size>(pieces_in(sector.sides(role, sector.whole())));
  };
  Size total = 0;
  for (const Sector& sector : form.sectors) total += count_in(sector);
  for (Size n = 0; n < std::min(total, sampled_pieces); ++n) {
    Size piece = total <= sampled_pieces ? n : scattered(n, total);
    auto sector = form.sectors.begin();
    while (piece >= count_in(*sector)) piece -= count_in(*sector++);
    const Size across = sector->sides(role, sector->whole()).second.groups.size();
    visit(*sector, piece / across, piece % across);
  }
}

/// The term's modes that lie along one of its two axes, in that axis's order.
std::vector<int> modes_along(const MatrixTerm& term, int axis) {
  std::vector<int> modes;
  for (int mode = 0; mode < std::ssize(term.term.indices); ++mode) {
    if (term.modes[mode].first == axis) modes.push_back(mode);
  }
  std::ranges::sort(modes, {}, [&](int mode) { return term.modes[mode].second; });
  return modes;
}

double boxes_along(const Axis& axis, Size group) {
  return axis.is_diagonal(group) ? static_cast<double>(axis.indices()[0].space.tile(axis.group(group)[0]).size) : 1;
}

/// Threads that share a step wait for the slowest. Most lines of a panel go to the cache of another core for GEMM, and
/// come back to be packed again.
Work in_shared_steps(Work work, const Machine& machine) {
  if (machine.threads == 1 || machine.device_bytes > 0) return work;
  work.seconds += unevenness * work.seconds + handover_seconds(work.packed_bytes, machine);
  return work;
}

}  // namespace

ProductCost::ProductCost(const ProductPlan& product, const Intermediates& intermediates, const Machine& machine)
    : product_(product), machine_(machine) {
  for (const Role role : all_roles) {
    sample(role, intermediates);
    for (const Sector& sector : product.form().sectors) {
      elements_on_a_node_ += elements_in(sector, sector.sides(role, sector.whole()));
    }
  }
  elements_on_a_node_ *= 1 - remote_share(machine);
}

void ProductCost::sample(Role role, const Intermediates& intermediates) {
  const MatrixForm& form = product_.form().of(role);
  Sample& sample = samples_[static_cast<int>(role)];
  for_sampled_pieces(role, product_.form(), [&](const Sector& sector, Size first, Size second) {
    const auto sides = sector.sides(role, sector.whole());
    const Axis &down = *sides.first.axis, &across = *sides.second.axis;
    ++sample.groups;
    sample.elements += elements_in(sector, {{&down, single(first)}, {&across, single(second)}});
    if (role == Role::right && first < sector.first_depth(second)) return;
    if (role == Role::right && product_.definition()) sample_assembly(sector, first, second);
    for (std::size_t part = 0; part < sector.parities.size(); ++part) {
      const Parity parity = sector.parities[part];
      const auto elements = static_cast<double>(down.size(single(first), parity) * across.size(single(second), parity));
      for (const MatrixTerm& term : form.terms[part]) {
        const Tensor& tensor = term.term.tensor;
        const Block block = term.block(down.group(first), across.group(second));
        const std::optional<Derivation> source = tensor.shape().derive(block);
        if (!source || (role == Role::result && source->stored != block)) continue;
        std::vector<int> innermost = modes_along(term, form.transposed ? 0 : 1);
        if (innermost.empty()) innermost = modes_along(term, form.transposed ? 1 : 0);
        sample.moves.count(tensor.shape(), block, source->strides, innermost, elements);
        sample.moves.pieces += boxes_along(down, first) * boxes_along(across, second);
        if (intermediates.contains(tensor) || tensor.definition() != nullptr) {
          sample.moves.passing += elements;
        } else {
          sample.moves.held += elements * static_cast<double>(width(tensor.precision()));
        }
      }
    }
  });
}

void ProductCost::sample_assembly(const Sector& sector, Size depth, Size column) {
  assembly_.elements += elements_in(sector, {{&sector.depth, single(depth)}, {&sector.columns, single(column)}});
  for (const Block& block :
       source_blocks(product_.form().right, sector.depth.group(depth), sector.columns.group(column))) {
    const Definition::Axes axes = product_.definition()->axes(block);
    const auto size = [](const Axis& axis) { return static_cast<double>(axis.size(axis.groups())); };
    assembly_.products.push_back({size(axes.rows), size(axes.columns), size(axes.depth)});
    // Half of a factor's blocks derive from their transposes.
    const double half = (size(axes.rows) + size(axes.columns)) * size(axes.depth) / 2;
    const auto blocks = static_cast<double>(2 * axes.depth.groups().size());
    assembly_.factors.add({blocks, blocks, half, half, 0, 2 * half * real_bytes}, 1);
  }
}

double ProductCost::misses(Precision precision) const {
  return miss_share(elements_on_a_node_ * static_cast<double>(width(precision)), machine_);
}

Work ProductCost::gemm(double m, double n, double k, Precision precision) const {
  Work work;
  work.flops = 2 * m * n * k;
  work.seconds = gemm_seconds(m, n, k, precision, machine_);
  work.arithmetic_seconds = work.flops / gemm_flops(precision, machine_);
  return work;
}

Work ProductCost::moving(Role role, int sector, const Brick& brick, Precision precision, double remote) const {
  const Sample& sample = samples_[static_cast<int>(role)];
  const Sector& of = product_.form().sectors[sector];
  const double elements = elements_in(of, of.sides(role, brick)), pieces = pieces_in(of.sides(role, brick));
  Moves moves;
  moves.add(sample.moves, elements / std::max(sample.elements, 1.0));
  moves.blocks = sample.moves.blocks * pieces / sample.groups;
  moves.pieces = sample.moves.pieces * pieces / sample.groups;
  const bool assembled = role == Role::right && product_.definition();
  Work work = work_of(moves, assembled ? 0 : misses(precision), precision, machine_);
  work.remote_bytes = remote * (role == Role::result ? elements * static_cast<double>(width(precision))
                                                     : moves.tensor_bytes(precision));
  work.messages = remote * moves.blocks;
  return work;
}

Work ProductCost::multiplying(int sector, const Brick& brick, Size step_depth, Precision precision) const {
  const Sector& of = product_.form().sectors[sector];
  Work work;
  for (const Brick& dense : of.dense_bricks(brick)) {
    const auto steps =
        static_cast<double>(std::min(dense.depth.size(), ceil_div(of.depth.size(dense.depth), step_depth)));
    for (const Parity parity : of.parities) {
      const auto size = [&](const Axis& axis, Range groups) { return static_cast<double>(axis.size(groups, parity)); };
      work += steps * gemm(size(of.rows, dense.rows), size(of.columns, dense.columns),
                           size(of.depth, dense.depth) / steps, precision);
    }
  }
  return work;
}

double ProductCost::spill_seconds(double operands, double result, double steps, Precision precision) const {
  const auto bytes = static_cast<double>(width(precision));
  const double misses = miss_share(machine_.ranks_per_node * (operands / steps + result) * bytes, machine_);
  return machine_.device_bytes > 0 ? 0
                                   : memory_seconds(passes_of_a_spilled_panel * misses * operands * bytes, machine_);
}

Work ProductCost::sending(double elements, const Locality& locality, Precision precision) const {
  const double leaving = locality.leaving * elements;
  const double bytes = elements * static_cast<double>(width(precision));
  Work work = work_of({.in_runs = leaving, .passing = leaving}, misses(precision), precision, machine_);
  if (machine_.device_bytes > 0) {
    work.device_bytes = 2 * locality.leaving * bytes;
    work.seconds += work.device_bytes / machine_.rates.device_link_bytes_per_second;
  } else {
    const double within_node = locality.leaving - locality.remote[static_cast<int>(Role::result)];
    work.seconds += handover_seconds(within_node * bytes, machine_);
  }
  return work;
}

Work ProductCost::task(const PanelTask& task, const PanelTask* before, Precision precision,
                       const Locality& locality) const {
  const Sector& sector = product_.form().sectors[task.sector];
  const Brick& brick = task.brick;
  const auto elements = [&](Role role) { return elements_in(sector, sector.sides(role, brick)); };
  const auto move = [&](Role role) {
    return moving(role, task.sector, brick, precision, locality.remote[static_cast<int>(role)]);
  };
  const auto steps =
      static_cast<double>(std::min(brick.depth.size(), ceil_div(sector.depth.size(brick.depth), task.step_depth)));
  const auto is_packed = [&](Role role) { return steps == 1 && before != nullptr && task.shares_panel(role, *before); };
  Work work = multiplying(task.sector, brick, task.step_depth, precision);
  if (product_.definition()) {
    const double reading =
        memory_seconds(misses(precision) * elements(Role::right) * static_cast<double>(width(precision)), machine_);
    // The thin kernel reads a stored panel while it multiplies; the BLAS copies it first.
    const bool overlaps =
        is_thin(sector.rows.size(brick.rows, sector.parities[0]), sector.columns.size(brick.columns), task.step_depth);
    work.seconds = overlaps ? std::max(work.seconds, reading) : work.seconds + reading;
  } else if (!is_packed(Role::right)) {
    work += move(Role::right);
  }
  if (!is_packed(Role::left)) work += move(Role::left);
  work += move(Role::result);
  work.seconds += spill_seconds(elements(Role::left) + (product_.definition() ? 0 : elements(Role::right)),
                                elements(Role::result), steps, precision);
  work += sending(elements(Role::result), locality, precision);
  if (machine_.threads > 1) work.seconds += 4 * (steps + 1) * machine_.rates.team_seconds;
  return in_shared_steps(work, machine_);
}

Work ProductCost::assembly(const PanelKey& panel, Precision precision, double remote) const {
  Work sampled = work_of(assembly_.factors, misses(precision), precision, machine_);
  for (const auto& [m, n, k] : assembly_.products) sampled += gemm(m, n, k, precision);
  sampled.remote_bytes = remote * assembly_.factors.tensor_bytes(precision);
  sampled.messages = remote * assembly_.factors.blocks;
  const Sector& sector = product_.form().sectors[panel.sector];
  const Brick brick{{}, panel.columns, panel.depth};
  Work work = elements_in(sector, sector.sides(Role::right, brick)) / std::max(assembly_.elements, 1.0) * sampled;
  return in_shared_steps(work += moving(Role::right, panel.sector, brick, precision, 0), machine_);
}

}  // namespace torcc
