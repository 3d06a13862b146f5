#include "engine/packing.hpp"

namespace torcc {
namespace {

/// Appends one term's share of a piece. The first overwrites the piece, after zeroing what it leaves out.
void pack_term(const Panel& panel, int part, Size row, Size column, const MatrixTerm& term,
               const Panel::BlockView& block, bool& is_fresh, MoveList& moves) {
  if (is_fresh && !panel.is_unpacked(row, column) && term.skips_diagonal != std::array{false, false}) {
    moves.push_back(panel.copy(part, row, column, nullptr));
  }
  panel.pack(part, row, column, term, block, !is_fresh, moves);
  is_fresh = false;
}

}  // namespace

void plan_packing(const Panel& panel, const std::vector<std::vector<MatrixTerm>>& terms, bool triangular,
                  Fetcher& fetcher, std::vector<MoveList>& lists) {
  for (Size row = panel.rows().groups.begin; row < panel.rows().groups.end; ++row) {
    for (Size column = panel.columns().groups.begin; column < panel.columns().groups.end; ++column) {
      const Block& row_group = panel.rows().axis->group(row);
      const Block& column_group = panel.columns().axis->group(column);
      if (triangular && row_group < column_group) continue;
      const double weight = triangular && row_group == column_group ? 0.5 : 1;
      MoveList& moves = lists.emplace_back();
      for (int part = 0; part < panel.parts(); ++part) {
        bool is_fresh = true;
        for (const MatrixTerm& term : terms[part]) {
          const Tensor& tensor = term.term.tensor;
          const auto source = tensor.shape().derive(term.block(row_group, column_group));
          if (!source) continue;
          const Reals data = fetcher.fetch(tensor, source->stored);
          pack_term(panel, part, row, column, term, {data, source->strides, weight * source->sign}, is_fresh, moves);
        }
        if (is_fresh) moves.push_back(panel.copy(part, row, column, nullptr));
      }
    }
  }
}

Assembler::Assembler(const Context& context, const ProductPlan& plan, std::span<std::byte> memory)
    : context_(context),
      plan_(plan),
      memory_(context.processor.panel_memory(memory.data())),
      fetcher_(context.fetcher(memory.last(plan.workspace().fetched_factors * real_bytes))) {}

std::pair<Panel, Panel> Assembler::panels_of(const Definition::Axes& axes, Precision precision) const {
  static const std::vector<Parity> unpaired{Parity::none};
  const Workspace& sizes = plan_.workspace();
  const Side depth{&axes.depth, axes.depth.groups()};
  const auto factor = [&](int n, const Axis& free) {
    const Reals data(memory_ + (sizes.block + n * sizes.factor) * real_bytes, precision);
    return Panel(data, depth, {&free, single(0)}, unpaired, false);
  };
  return {factor(0, axes.rows), factor(1, axes.columns)};
}

Assembler::Factors Assembler::request(const Item& item, Precision precision) {
  const Definition& definition = *plan_.definition();
  Factors factors{definition.axes(item.block)};
  const auto [left, right] = panels_of(factors.axes, precision);
  fetcher_.clear();
  plan_packing(left, {{definition.left()}}, false, fetcher_, factors.packing);
  plan_packing(right, {{definition.right()}}, false, fetcher_, factors.packing);
  return factors;
}

void Assembler::fill(const Panel& panel) {
  std::vector<Item> items;
  for (Size column = panel.columns().groups.begin; column < panel.columns().groups.end; ++column) {
    for (Size row = panel.rows().groups.begin; row < panel.rows().groups.end; ++row) {
      const auto blocks =
          source_blocks(plan_.form().right, panel.rows().axis->group(row), panel.columns().axis->group(column));
      TORCC_ASSERT(!blocks.empty());
      for (const Block& block : blocks) items.push_back({row, column, block, block == blocks[0]});
    }
  }
  const Precision precision = panel.data().precision;
  const Reals block(memory_, precision);
  Factors next = request(items[0], precision);
  for (std::size_t n = 0; n < items.size(); ++n) {
    fetcher_.wait();
    context_.apply(next.packing);
    const Definition::Axes axes = std::move(next.axes);
    if (n + 1 < items.size()) next = request(items[n + 1], precision);
    const auto [left, right] = panels_of(axes, precision);
    const Size rows = axes.rows.size(single(0));
    const Size columns = axes.columns.size(single(0));
    const Size depth = axes.depth.size(axes.depth.groups());
    context_.processor.gemm(rows, columns, depth, 1, left.matrix(0, 0, 0).transpose(), right.matrix(0, 0, 0), 0,
                            {block, columns});
    context_.counters.flops += 2 * static_cast<double>(rows * columns * depth);
    add_to(panel, items[n], block);
  }
}

void Assembler::add_to(const Panel& panel, const Item& item, Reals block) const {
  const Block& row_group = panel.rows().axis->group(item.row);
  const Block& column_group = panel.columns().axis->group(item.column);
  std::vector<MoveList> lists(panel.parts());
  for (int part = 0; part < panel.parts(); ++part) {
    bool is_fresh = item.is_first;
    for (const MatrixTerm& term : plan_.form().right.terms[part]) {
      const auto source = term.term.tensor.shape().derive(term.block(row_group, column_group));
      if (!source || source->stored != item.block) continue;
      pack_term(panel, part, item.row, item.column, term, {block, source->strides, 1.0 * source->sign}, is_fresh,
                lists[part]);
    }
  }
  context_.apply(lists);
}

}  // namespace torcc
