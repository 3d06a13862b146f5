#include "engine/multiply.hpp"

namespace torcc {

void zero(const Context& context, const Panel& panel) {
  context.apply(std::array{MoveList{Move::contiguous({}, panel.data(), panel.size())}});
}

void multiply(const Context& context, const Sector& sector, const Brick& brick, const Panel& left, const Panel& right,
              const Panel& result, bool adds) {
  // The columns of a triangle start at different depths, so no one GEMM is the first for all of them.
  if (!adds && sector.first_depth(brick.columns.end - 1) > 0) {
    zero(context, result);
    adds = true;
  }
  for (const auto& [rows, columns, depth] : sector.dense_bricks(brick)) {
    for (int part = 0; part < result.parts(); ++part) {
      const Parity parity = sector.parities[part];
      const Size m = sector.rows.size(rows, parity);
      const Size n = sector.columns.size(columns, parity);
      const Size k = sector.depth.size(depth, parity);
      context.processor.gemm(m, n, k, 1, left.matrix(part, rows.begin, depth.begin),
                             right.matrix(part, depth.begin, columns.begin), adds ? 1 : 0,
                             result.matrix(part, rows.begin, columns.begin));
      context.counters.flops += 2 * static_cast<double>(m * n) * static_cast<double>(k);
    }
  }
}

}  // namespace torcc
