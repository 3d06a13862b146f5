#include "engine/blockwise.hpp"

#include "engine/delivery.hpp"

namespace torcc {
namespace {

/// A sum, seen from the blocks of another term.
class Summands {
 public:
  Summands(const Context& context, const Term& frame, const Sum& sum) : context_(context), frame_(frame) {
    for (const Term& term : sum.terms) terms_.emplace_back(term, frame.indices, Indices{});
  }

  /// An upper bound on what `moves` fetches.
  [[nodiscard]] Size remote_bytes(const Block& block) const {
    Size bytes = 0;
    for (const MatrixTerm& term : terms_) {
      const auto source = term.term.tensor.shape().derive(term.block(block, {}));
      if (source && context_.store.locate(term.term.tensor, source->stored).address().bytes == nullptr) {
        bytes += padded(frame_.tensor.shape().volume(block)) * real_bytes;
      }
    }
    return bytes;
  }

  /// The moves that put the sum's block in `to`, or add it.
  MoveList moves(const Block& block, Reals to, bool adds, Fetcher& fetcher) const {
    const Shape& shape = frame_.tensor.shape();
    const Extents sizes = shape.extents(block);
    const Extents strides = shape.strides(block);
    MoveList list;
    for (const MatrixTerm& term : terms_) {
      const auto source = term.term.tensor.shape().derive(term.block(block, {}));
      if (!source) continue;
      const Reals from = fetcher.fetch(term.term.tensor, source->stored);
      Move move{.from = from, .to = to, .factor = term.term.coefficient * source->sign, .adds = adds || !list.empty()};
      for (int mode = 0; mode < shape.order(); ++mode) {
        const int own = term.modes[mode].second;
        move.dimensions[own] = {sizes[own], source->strides[mode], strides[own]};
      }
      list.push_back(move);
    }
    if (list.empty() && !adds) list.push_back(Move::contiguous({}, to, shape.volume(block)));
    return list;
  }

 private:
  const Context& context_;
  const Term& frame_;
  std::vector<MatrixTerm> terms_;
};

/// This rank's blocks of a term, in batches that fit `capacity` bytes.
template <class BytesOf>
std::vector<std::vector<Block>> batches(const Context& context, const Term& term, Size capacity,
                                        const BytesOf& bytes_of) {
  std::vector<std::vector<Block>> all;
  Size used = 0;
  for (const auto& place : context.store.distribution(term.tensor).owned_by(context.world.rank())) {
    if (!covers(term, place.block)) continue;
    const Size bytes = bytes_of(place.block);
    if (all.empty() || used + bytes > capacity) {
      all.emplace_back();
      used = 0;
    }
    all.back().push_back(place.block);
    used += bytes;
  }
  return all;
}

/// For each element of a range of modes of a block, in row-major order, its part of the denominator.
std::vector<double> level_sums(const Term& term, const Block& block, Range modes, const Denominator& denominator,
                               double constant) {
  std::vector<double> sums{constant};
  for (Size mode = modes.begin; mode < modes.end; ++mode) {
    const Tile& tile = term.indices[mode].space.tile(block[mode]);
    std::vector<double> own(tile.size);
    for (const Denominator::Level& level : denominator.levels) {
      for (Size n = 0; level.index == term.indices[mode] && n < tile.size; ++n) {
        own[n] += level.sign * (*level.energies)[tile.begin + n];
      }
    }
    std::vector<double> longer;
    for (const double before : sums) {
      for (const double level : own) longer.push_back(before + level);
    }
    sums = std::move(longer);
  }
  return sums;
}

void divide(const Context& context, const SumLine& line, const std::vector<Block>& blocks) {
  const Size order = std::ssize(line.result.indices);
  std::vector<Division> divisions;
  for (const Block& block : blocks) {
    divisions.push_back({context.store.locate(line.result.tensor, block).address(),
                         level_sums(line.result, block, {0, order / 2}, *line.denominator, line.denominator->constant),
                         level_sums(line.result, block, {order / 2, order}, *line.denominator, 0)});
  }
  context.processor.divide(divisions);
}

}  // namespace

void run_sum(const Context& context, const SumLine& line, bool accumulates) {
  for (const Term& term : line.sum.terms) {
    const bool in_place = &term == line.sum.terms.data() && term.indices == line.result.indices;
    TORCC_ASSERT(term.tensor != line.result.tensor || in_place);
  }
  const Summands summands(context, line.result, line.sum);
  Fetcher fetcher = context.fetcher(context.workspace);
  const auto bytes_of = [&](const Block& block) { return summands.remote_bytes(block); };
  for (const auto& blocks : batches(context, line.result, std::ssize(context.workspace), bytes_of)) {
    std::vector<MoveList> lists;
    for (const Block& block : blocks) {
      const Reals to = context.store.locate(line.result.tensor, block).address();
      lists.push_back(summands.moves(block, to, accumulates, fetcher));
    }
    fetcher.wait();
    context.processor.apply(lists);
    fetcher.clear();
    if (line.denominator) divide(context, line, blocks);
  }
  context.synchronize();
}

void run_dot(const Context& context, const DotLine& line, bool accumulates) {
  const Shape& shape = line.left.tensor.shape();
  const Summands summands(context, line.left, line.right);
  const auto sum_bytes = [&](const Block& block) { return padded(shape.volume(block)) * real_bytes; };
  const auto bytes_of = [&](const Block& block) { return sum_bytes(block) + summands.remote_bytes(block); };
  double total = 0;
  for (const auto& blocks : batches(context, line.left, std::ssize(context.workspace), bytes_of)) {
    std::vector<Reals> rights;
    std::span<std::byte> unclaimed = context.workspace;
    for (const Block& block : blocks) {
      TORCC_ASSERT(sum_bytes(block) <= std::ssize(unclaimed));
      rights.emplace_back(unclaimed.data(), Precision::fp64);
      unclaimed = unclaimed.subspan(sum_bytes(block));
    }
    Fetcher fetcher = context.fetcher(unclaimed);
    std::vector<BlockDot> dots;
    for (std::size_t n = 0; n < blocks.size(); ++n) {
      dots.push_back({context.store.locate(line.left.tensor, blocks[n]).address(), shape.volume(blocks[n]),
                      summands.moves(blocks[n], rights[n], false, fetcher)});
    }
    fetcher.wait();
    const std::vector<double> parts = context.processor.dots(dots);
    for (std::size_t n = 0; n < blocks.size(); ++n) total += shape.multiplicity(blocks[n]) * parts[n];
  }
  context.synchronize();
  line.result.value() = (accumulates ? line.result.value() : 0) + line.left.coefficient * context.world.sum(total);
}

}  // namespace torcc
