#include "engine/blockwise.hpp"

#include <algorithm>
#include <deque>

#include "plan/axis.hpp"
#include "store/update.hpp"
#include "tensor/coverage.hpp"

namespace torcc {
namespace {

/// A sum, seen from the blocks of another term.
class Summands {
 public:
  Summands(const Context& context, const Term& frame, const Sum& sum) : context_(context), frame_(frame) {
    for (const Term& term : sum.terms) terms_.emplace_back(term, frame.indices, Indices{});
  }

  /// An upper bound on what `moves` fetches.
  [[nodiscard]] Size fetched_bytes(const Block& block) const {
    Size bytes = 0;
    for (const MatrixTerm& term : terms_) {
      const auto source = term.term.tensor.shape().derive(term.block(block, {}));
      if (source) bytes += fetch_room(context_.store, term.term.tensor, source->stored);
    }
    return bytes;
  }

  void request(const Block& block, Fetcher& fetcher) const {
    for (const MatrixTerm& term : terms_) {
      const auto source = term.term.tensor.shape().derive(term.block(block, {}));
      if (source) fetcher.fetch(term.term.tensor, source->stored);
    }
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

/// This rank's blocks of a term, in batches that fit the workspace. With a disk, each takes a half of it where that
/// will do, so that the next can be read into the other.
class Batches {
 public:
  template <class BytesOf>
  Batches(const Context& context, const Term& term, bool is_fresh, const BytesOf& bytes_of)
      : workspace_(context.workspace), part_bytes_(std::ssize(workspace_)) {
    Update::Batch all;
    for (const auto& place : context.store.distribution(term.tensor).owned_by(context.world.rank())) {
      if (covers(term, place.block)) all.push_back({place.block, is_fresh});
    }
    const auto bytes = [&](const Update::Change& change) { return bytes_of(change.block); };
    // Nothing is done while the first batch is read, so batches are small.
    const Size half = std::min(part_bytes_ / 2 / page_bytes * page_bytes, Size{16} << 20);
    reads_ahead =
        context.store.has_disk() && std::ranges::all_of(all, [&](const auto& change) { return bytes(change) <= half; });
    if (reads_ahead) part_bytes_ = half;
    add_batches(all, part_bytes_, bytes, list);
  }

  [[nodiscard]] std::span<std::byte> memory(std::size_t batch) const {
    return workspace_.subspan(reads_ahead ? batch % 2 * part_bytes_ : 0, part_bytes_);
  }

  std::vector<Update::Batch> list;
  bool reads_ahead = false;

 private:
  std::span<std::byte> workspace_;
  Size part_bytes_;
};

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

void divide(const Context& context, const SumLine& line, const Update::Batch& batch, const std::vector<Reals>& places) {
  const Size order = std::ssize(line.result.indices);
  std::vector<Division> divisions;
  for (std::size_t n = 0; n < batch.size(); ++n) {
    const Block& block = batch[n].block;
    divisions.push_back({places[n],
                         level_sums(line.result, block, {0, order / 2}, *line.denominator, line.denominator->constant),
                         level_sums(line.result, block, {order / 2, order}, *line.denominator, 0)});
  }
  context.processor.divide(divisions);
}

/// The dots of a batch, whose blocks are on their way.
struct RequestedDots {
  std::vector<BlockDot> dots;
  Fetcher fetcher;
};

Size sum_bytes(const Shape& shape, const Block& block) { return padded(shape.volume(block)) * real_bytes; }

RequestedDots request_dots(const Context& context, const Tensor& left, const Summands& right,
                           const Update::Batch& batch, std::span<std::byte> memory) {
  Size sums = 0;
  for (const Update::Change& change : batch) sums += sum_bytes(left.shape(), change.block);
  TORCC_ASSERT(sums <= std::ssize(memory));
  RequestedDots requested{{}, context.fetcher(memory.subspan(sums))};
  std::byte* sum = memory.data();
  for (const auto& [block, is_fresh] : batch) {
    requested.dots.push_back({requested.fetcher.fetch(left, block), left.shape().volume(block),
                              right.moves(block, {sum, Precision::fp64}, false, requested.fetcher)});
    sum += sum_bytes(left.shape(), block);
  }
  return requested;
}

}  // namespace

void run_sum(const Context& context, const SumLine& line, bool accumulates) {
  for (const Term& term : line.sum.terms) {
    const bool in_place = &term == line.sum.terms.data() && term.indices == line.result.indices;
    TORCC_ASSERT(term.tensor != line.result.tensor || in_place);
  }
  const Summands summands(context, line.result, line.sum);
  const Batches batches(context, line.result, !accumulates,
                        [&](const Block& block) { return summands.fetched_bytes(block); });
  Update update(context.store, line.result.tensor, batches.list);
  std::array fetchers{context.fetcher(batches.memory(0)), context.fetcher(batches.memory(1))};
  for (std::size_t number = 0; number < update.batches().size(); ++number) {
    const Update::Batch& batch = update.batches()[number];
    Fetcher& fetcher = fetchers[number % 2];
    const std::vector<Reals> places = update.reach(number);
    std::vector<MoveList> lists;
    for (std::size_t n = 0; n < batch.size(); ++n) {
      lists.push_back(summands.moves(batch[n].block, places[n], accumulates, fetcher));
    }
    if (batches.reads_ahead && number + 1 < update.batches().size()) {
      for (const auto& next : update.batches()[number + 1]) summands.request(next.block, fetchers[(number + 1) % 2]);
    }
    fetcher.wait();
    context.apply(lists);
    fetcher.clear();
    if (line.denominator) divide(context, line, batch, places);
    update.release(number);
  }
  context.synchronize();
}

void run_dot(const Context& context, const DotLine& line, bool accumulates) {
  const Tensor& left = line.left.tensor;
  const Summands summands(context, line.left, line.right);
  const Batches batches(context, line.left, false, [&](const Block& block) {
    return sum_bytes(left.shape(), block) + fetch_room(context.store, left, block) + summands.fetched_bytes(block);
  });
  std::deque<RequestedDots> requested;
  double total = 0;
  for (std::size_t number = 0, next = 0; number < batches.list.size(); ++number) {
    for (; next < batches.list.size() && next <= number + (batches.reads_ahead ? 1 : 0); ++next) {
      requested.push_back(request_dots(context, left, summands, batches.list[next], batches.memory(next)));
    }
    requested.front().fetcher.wait();
    const std::vector<double> parts = context.processor.dots(requested.front().dots);
    requested.pop_front();
    for (std::size_t n = 0; n < parts.size(); ++n) {
      total += left.shape().multiplicity(batches.list[number][n].block) * parts[n];
    }
  }
  context.synchronize();
  line.result.value() = (accumulates ? line.result.value() : 0) + line.left.coefficient * context.world.sum(total);
}

}  // namespace torcc
