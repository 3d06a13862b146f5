#include "engine/processor.hpp"

#include <algorithm>

#include "engine/device_processor.hpp"
#include "kernel/loops.hpp"

namespace torcc {
namespace {

template <class Loop>
void on_threads(Size count, const Loop& loop) {
  constexpr Size chunk = Size{1} << 16;
#pragma omp parallel for
  for (Size begin = 0; begin < count; begin += chunk) loop(begin, std::min(chunk, count - begin));
}

/// Whether the moves only copy one block, which can then be used where it is.
bool is_plain_copy(const MoveList& moves) {
  return moves.size() == 1 && moves[0].from.bytes != nullptr &&
         std::ranges::all_of(moves[0].dimensions,
                             [](const auto& d) { return d.size == 1 || d.from_stride == d.to_stride; });
}

double dot_of(const BlockDot& block) {
  const Move& first = block.right[0];
  if (is_plain_copy(block.right)) return first.factor * dot(block.left, first.from, block.count);
  for (const Move& move : block.right) apply(move);
  return dot(block.left, first.to, block.count);
}

}  // namespace

void Processor::apply(std::span<const MoveList> lists) { torcc::apply(lists); }

void Processor::gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c) {
  torcc::gemm(m, n, k, alpha, a, b, beta, c);
}

void Processor::divide(std::span<const Division> divisions) {
#pragma omp parallel for schedule(dynamic)
  for (std::size_t n = 0; n < divisions.size(); ++n) {  // NOLINT(modernize-loop-convert)
    divide_by_sums(divisions[n].values, divisions[n].rows, divisions[n].columns);
  }
}

std::vector<double> Processor::dots(std::span<const BlockDot> dots) {
  std::vector<double> results(dots.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t n = 0; n < dots.size(); ++n) results[n] = dot_of(dots[n]);
  return results;
}

void Processor::split(double* values, float* high, float* low, Size count) {
  on_threads(count, [&](Size n, Size size) { torcc::split(values + n, high + n, low + n, size); });
}

void Processor::join(const float* high, const float* low, double* values, Size count) {
  on_threads(count, [&](Size n, Size size) { torcc::join(high + n, low + n, values + n, size); });
}

std::unique_ptr<Processor> make_processor(const Machine& machine, const Store& store) {
  return machine.device ? make_device_processor(machine, store) : std::make_unique<Processor>();
}

}  // namespace torcc
