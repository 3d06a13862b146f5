#include "plan/product_cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/cost.hpp"

namespace torcc {
namespace {

constexpr Size sampled_pieces = 24;

struct Side {
  const Axis& axis;
  Range groups;
};

std::pair<Side, Side> sides_of(ProductCost::Matrix matrix, const Sector& sector, const Brick& brick) {
  const Side rows{sector.rows, brick.rows}, columns{sector.columns, brick.columns}, depth{sector.depth, brick.depth};
  if (matrix == ProductCost::Matrix::left) return {rows, depth};
  return {matrix == ProductCost::Matrix::right ? depth : rows, columns};
}

const MatrixForm& form_of(ProductCost::Matrix matrix, const ProductForm& form) {
  return *std::array{&form.left, &form.right, &form.result}[static_cast<int>(matrix)];
}

double pieces_in(const std::pair<Side, Side>& sides) {
  return static_cast<double>(sides.first.groups.size() * sides.second.groups.size());
}

double elements_in(const Sector& sector, const std::pair<Side, Side>& sides) {
  double elements = 0;
  for (const Parity parity : sector.parities) {
    elements += static_cast<double>(sides.first.axis.size(sides.first.groups, parity)) *
                static_cast<double>(sides.second.axis.size(sides.second.groups, parity));
  }
  return elements;
}

/// Calls `visit(sector, first, second)` with all of a matrix's pieces, or with some that are spread evenly over it.
template <class Visit>
void for_sampled_pieces(ProductCost::Matrix matrix, const ProductForm& form, const Visit& visit) {
  const auto count_in = [&](const Sector& sector) {
    return static_cast<Size>(pieces_in(sides_of(matrix, sector, sector.whole())));
  };
  Size total = 0;
  for (const Sector& sector : form.sectors) total += count_in(sector);
  for (Size n = 0; n < std::min(total, sampled_pieces); ++n) {
    // Steps of the golden ratio fall in with no period of the tiles.
    const double place = std::fmod(0.31 + 0.6180339887 * static_cast<double>(n), 1);
    Size piece = total <= sampled_pieces ? n : static_cast<Size>(place * static_cast<double>(total));
    auto sector = form.sectors.begin();
    while (piece >= count_in(*sector)) piece -= count_in(*sector++);
    const Size across = sides_of(matrix, *sector, sector->whole()).second.groups.size();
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
  work.seconds +=
      unevenness * work.seconds + memory_seconds(2 * work.packed_bytes * (1 - 1.0 / machine.threads), machine);
  return work;
}

}  // namespace

ProductCost::ProductCost(const ProductPlan& product, const Intermediates& intermediates, const Machine& machine)
    : product_(product), machine_(machine) {
  for (const Matrix matrix : {Matrix::left, Matrix::right, Matrix::result}) {
    sample(matrix, intermediates);
    for (const Sector& sector : product.form().sectors) {
      elements_on_a_node_ += elements_in(sector, sides_of(matrix, sector, sector.whole()));
    }
  }
  elements_on_a_node_ *= 1 - remote_share(machine);
}

void ProductCost::sample(Matrix matrix, const Intermediates& intermediates) {
  const MatrixForm& form = form_of(matrix, product_.form());
  Sample& sample = samples_[static_cast<int>(matrix)];
  for_sampled_pieces(matrix, product_.form(), [&](const Sector& sector, Size first, Size second) {
    const auto sides = sides_of(matrix, sector, sector.whole());
    const Axis &down = sides.first.axis, &across = sides.second.axis;
    ++sample.groups;
    sample.elements += elements_in(sector, {{down, single(first)}, {across, single(second)}});
    if (matrix == Matrix::right && first < sector.first_depth(second)) return;
    if (matrix == Matrix::right && product_.definition()) sample_assembly(sector, first, second);
    for (std::size_t part = 0; part < sector.parities.size(); ++part) {
      const Parity parity = sector.parities[part];
      const auto elements = static_cast<double>(down.size(single(first), parity) * across.size(single(second), parity));
      for (const MatrixTerm& term : form.terms[part]) {
        const Tensor& tensor = term.term.tensor;
        const Block block = term.block(down.group(first), across.group(second));
        const std::optional<Derivation> source = tensor.shape().derive(block);
        if (!source || (matrix == Matrix::result && source->stored != block)) continue;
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
  assembly_.elements += elements_in(sector, {{sector.depth, single(depth)}, {sector.columns, single(column)}});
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

Work ProductCost::moving(Matrix matrix, int sector, const Brick& brick, Precision precision) const {
  const Sample& sample = samples_[static_cast<int>(matrix)];
  const Sector& of = product_.form().sectors[sector];
  const auto sides = sides_of(matrix, of, brick);
  Moves moves;
  moves.add(sample.moves, elements_in(of, sides) / std::max(sample.elements, 1.0));
  moves.blocks = sample.moves.blocks * pieces_in(sides) / sample.groups;
  moves.pieces = sample.moves.pieces * pieces_in(sides) / sample.groups;
  const bool assembled = matrix == Matrix::right && product_.definition();
  Work work = work_of(moves, assembled ? 0 : misses(precision), precision, machine_);
  if (assembled) return work;
  const double panel_bytes = elements_in(of, sides) * static_cast<double>(width(precision));
  work.remote_bytes = remote_share(machine_) * (matrix == Matrix::result ? panel_bytes : moves.tensor_bytes(precision));
  work.messages = remote_share(machine_) * moves.blocks;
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

Work ProductCost::task(const PanelTask& task, const PanelTask* before, Precision precision) const {
  const Sector& sector = product_.form().sectors[task.sector];
  const Brick& brick = task.brick;
  const Size steps = std::min(brick.depth.size(), ceil_div(sector.depth.size(brick.depth), task.step_depth));
  const bool same_depth =
      steps == 1 && before != nullptr && before->sector == task.sector && before->brick.depth == brick.depth;
  Work work = multiplying(task.sector, brick, task.step_depth, precision);
  if (!same_depth || before->brick.rows != brick.rows) work += moving(Matrix::left, task.sector, brick, precision);
  if (product_.definition()) {
    const double bytes =
        elements_in(sector, sides_of(Matrix::right, sector, brick)) * static_cast<double>(width(precision));
    work.seconds += memory_seconds(misses(precision) * bytes, machine_);
  } else if (!same_depth || before->brick.columns != brick.columns) {
    work += moving(Matrix::right, task.sector, brick, precision);
  }
  work += moving(Matrix::result, task.sector, brick, precision);
  // What belongs to other ranks goes through the outbox.
  const double leaving = elements_in(sector, sides_of(Matrix::result, sector, brick)) * (1 - 1.0 / machine_.ranks);
  work += work_of({.in_runs = leaving, .passing = leaving}, misses(precision), precision, machine_);
  if (machine_.threads > 1) work.seconds += static_cast<double>(steps + 1) * machine_.rates.team_seconds;
  return in_shared_steps(work, machine_);
}

Work ProductCost::assembly(const PanelKey& panel, Precision precision) const {
  Work sampled = work_of(assembly_.factors, misses(precision), precision, machine_);
  for (const auto& [m, n, k] : assembly_.products) sampled += gemm(m, n, k, precision);
  sampled.remote_bytes = remote_share(machine_) * assembly_.factors.tensor_bytes(precision);
  sampled.messages = remote_share(machine_) * assembly_.factors.blocks;
  const Sector& sector = product_.form().sectors[panel.sector];
  const Brick brick{{}, panel.columns, panel.depth};
  Work work = elements_in(sector, sides_of(Matrix::right, sector, brick)) / std::max(assembly_.elements, 1.0) * sampled;
  return in_shared_steps(work += moving(Matrix::right, panel.sector, brick, precision), machine_);
}

}  // namespace torcc
