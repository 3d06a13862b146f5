#include "plan/triple_progress.hpp"

#include "core/error.hpp"

namespace torcc::triple {
namespace {

/// Changes whenever the grid, the weights, the random numbers or the order below do.
constexpr double scheme = 1;

/// Calls `visit` with each number of the progress in its saved order, and `resize` ahead of each list.
template <class Visit, class Resize>
void for_each_number(Progress& progress, const Visit& visit, const Resize& resize) {
  Sampling& sampling = progress.sampling;
  auto seed_high = static_cast<std::uint32_t>(sampling.seed >> 32);
  auto seed_low = static_cast<std::uint32_t>(sampling.seed);
  bool in_fp32 = progress.precision == Precision::fp32;
  const auto each = [&](auto&... numbers) { (visit(numbers), ...); };
  each(progress.task_count, progress.total_flops, in_fp32, seed_high, seed_low, sampling.wanted_before, sampling.wanted,
       progress.latest.value, progress.latest.standard_error);
  sampling.seed = std::uint64_t{seed_high} << 32 | seed_low;
  progress.precision = in_fp32 ? Precision::fp32 : Precision::fp64;
  resize(sampling.buckets);
  for (auto& [first_bin, tasks, rate, tally] : sampling.buckets) {
    each(first_bin, tasks, rate, tally.count, tally.sum.high, tally.sum.low, tally.squares.high, tally.squares.low,
         tally.flops);
  }
  resize(progress.remaining);
  for (Range& range : progress.remaining) each(range.begin, range.end);
}

bool serves(const Progress& progress, const TripleSettings& settings) {
  if (progress.precision == Precision::fp32 && !settings.mixed) return false;
  if (settings.target_error == 0) return true;
  // Half of an exact sum is no sample.
  return progress.sampling.is_exact() ? progress.remaining.empty() : progress.sampling.seed == settings.seed;
}

}  // namespace

Tally Progress::total() const {
  Tally all;
  for (const Bucket& bucket : sampling.buckets) all += bucket.tally;
  return all;
}

std::vector<double> Progress::encoded() const {
  std::vector<double> numbers{scheme};
  const auto write = [&](auto number) { numbers.push_back(static_cast<double>(number)); };
  Progress copy = *this;
  for_each_number(copy, write, [&](const auto& list) { write(list.size()); });
  return numbers;
}

std::optional<Progress> Progress::decoded(std::span<const double> numbers, Size task_count,
                                          const TripleSettings& settings) {
  if (numbers.empty() || numbers[0] != scheme) return std::nullopt;
  std::size_t next = 1;
  const auto take = [&] {
    TORCC_ASSERT(next < numbers.size());
    return numbers[next++];
  };
  Progress progress;
  for_each_number(
      progress, [&]<class Number>(Number& number) { number = static_cast<Number>(take()); },
      [&](auto& list) { list.resize(static_cast<std::size_t>(take())); });
  return progress.task_count == task_count && serves(progress, settings) ? std::optional(progress) : std::nullopt;
}

}  // namespace torcc::triple
