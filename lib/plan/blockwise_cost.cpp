#include "plan/blockwise_cost.hpp"

#include <algorithm>

#include "plan/cost.hpp"

namespace torcc {
namespace {

constexpr Size sampled_blocks = 24;

/// The stored blocks that a term covers.
struct Cover {
  std::vector<Block> blocks;
  double elements = 0, most_on_a_rank = 0;
};

Cover cover_of(const Term& frame, const Distribution& distribution, int ranks) {
  Cover cover;
  for (int rank = 0; rank < ranks; ++rank) {
    double elements = 0;
    for (const Distribution::Place& place : distribution.owned_by(rank)) {
      int mode = 0;
      const auto reaches = [&](const Index& index) { return index.space.contains(place.block[mode++]); };
      if (!std::ranges::all_of(frame.indices, reaches)) continue;
      cover.blocks.push_back(place.block);
      elements += static_cast<double>(frame.tensor.shape().volume(place.block));
    }
    cover.elements += elements;
    cover.most_on_a_rank = std::max(cover.most_on_a_rank, elements);
  }
  return cover;
}

/// Sums over some of the frame's blocks.
struct Sample {
  Moves moves, remote;
  double elements = 0;
};

class Sampler {
 public:
  Sampler(const Term& frame, const Intermediates& intermediates, Distributions& distributions, const Machine& machine)
      : frame_(frame), intermediates_(intermediates), distributions_(distributions), machine_(machine) {}

  [[nodiscard]] Sample take(const Cover& cover, const Sum& sum) const {
    Sample sample;
    const Size count = std::min(sampled_blocks, std::ssize(cover.blocks));
    for (Size n = 0; n < count; ++n) {
      const Block& block = cover.blocks[share(std::ssize(cover.blocks), count, n).begin];
      const auto elements = static_cast<double>(frame_.tensor.shape().volume(block));
      sample.elements += elements;
      sample.moves.add(bytes_of(frame_.tensor), elements);
      for (const Term& term : sum.terms) add(MatrixTerm(term, frame_.indices, {}), block, elements, sample);
    }
    return sample;
  }

 private:
  /// Of one element.
  [[nodiscard]] Moves bytes_of(const Tensor& tensor) const {
    return intermediates_.contains(tensor) ? Moves{.passing = 1}
                                           : Moves{.held = static_cast<double>(width(tensor.precision()))};
  }

  [[nodiscard]] int node_of(const Tensor& tensor, const Block& stored) const {
    return distributions_.of(tensor.shape()).place(stored).owner / machine_.ranks_per_node;
  }

  void add(const MatrixTerm& term, const Block& block, double elements, Sample& sample) const {
    const Tensor& tensor = term.term.tensor;
    const std::optional<Derivation> source = tensor.shape().derive(term.block(block, {}));
    if (!source) return;
    std::vector<int> innermost(frame_.indices.size());
    for (int mode = 0; mode < std::ssize(innermost); ++mode) innermost[term.modes[mode].second] = mode;
    sample.moves.count(tensor.shape(), term.block(block, {}), source->strides, innermost, elements);
    ++sample.moves.pieces;
    if (tensor != frame_.tensor) sample.moves.add(bytes_of(tensor), elements);
    if (!machine_.has_nodes() || node_of(tensor, source->stored) == node_of(frame_.tensor, block)) return;
    sample.remote.add(bytes_of(tensor), elements);
    ++sample.remote.blocks;
  }

  const Term& frame_;
  const Intermediates& intermediates_;
  Distributions& distributions_;
  const Machine& machine_;
};

}  // namespace

Work blockwise_work(const Line& line, const Intermediates& intermediates, Distributions& distributions,
                    Precision precision, const Machine& machine) {
  const auto* sum = std::get_if<SumLine>(&line.operation);
  const auto* dot = std::get_if<DotLine>(&line.operation);
  const Term& frame = sum != nullptr ? sum->result : dot->left;
  const Cover cover = cover_of(frame, distributions.of(frame.tensor.shape()), machine.ranks);
  const Sample sample =
      Sampler(frame, intermediates, distributions, machine).take(cover, sum != nullptr ? sum->sum : dot->right);
  Work work;
  if (sample.elements > 0) {
    const double on_a_node = cover.elements / sample.elements * (1 - remote_share(machine));
    const Precision written = intermediates.contains(frame.tensor) ? precision : frame.tensor.precision();
    work = work_of(sample.moves, miss_share(on_a_node * sample.moves.tensor_bytes(precision), machine), precision,
                   machine);
    work.packed_bytes = sum != nullptr ? sample.moves.elements() * static_cast<double>(width(written)) : 0;
    work.remote_bytes = sample.remote.tensor_bytes(precision);
    work.messages = sample.remote.blocks;
    if (sum != nullptr && sum->denominator && machine.device_bytes == 0) {
      work.seconds += sample.elements * machine.rates.divide_seconds / machine.threads;
    }
    work = cover.most_on_a_rank / sample.elements * work;
    add_transfer_time(work, 1, machine);
    work.scale_counts(cover.elements / cover.most_on_a_rank);
  }
  work.seconds += (dot != nullptr ? 2 : 1) * barrier_seconds(machine) + line_overhead_seconds(machine);
  return work;
}

}  // namespace torcc
