#include "plan/triple_sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/philox.hpp"

namespace torcc::triple {
namespace {

constexpr int bins_per_octave = 8;
constexpr int bin_of_one = bin_count - 16 * bins_per_octave;

constexpr double most_buckets = 32;
constexpr double least_tasks_per_bucket = 200;
constexpr double first_samples_per_bucket = 32;
/// A spread from fewer is not trusted.
constexpr double least_samples_per_bucket = 12;
/// This share of the samples ignores the weights, so that a poor weight cannot hide a large task.
constexpr double blind_share = 0.2;
/// Rounds grow by powers of this, so that rounding in the tasks' values does not change the samples.
constexpr double growth_step = 1.125;
constexpr int most_growth_steps = 20;
/// So many samples that every chance is one.
constexpr double all_samples = 1e30;

double chance(const Bucket& bucket, double samples) { return std::min(1.0, samples * bucket.rate); }

/// The variance of a bucket's estimate from `samples` of its tasks, given the spread of those computed.
double variance(const Bucket& bucket, double samples) {
  const Tally& tally = bucket.tally;
  if (samples >= bucket.tasks || tally.count < 2) return 0;
  const double sum = tally.sum.value();
  const double spread = (tally.squares.value() / bucket.tasks - sum * sum / tally.count) / (tally.count - 1);
  return bucket.tasks * (bucket.tasks - samples) * std::max(spread, 0.0) / samples;
}

}  // namespace

void OrderlessSum::add(double term) {
  const double rounded = std::nearbyint(term * 0x1p30) * 0x1p-30;
  high += rounded;
  low += std::nearbyint((term - rounded) * 0x1p62) * 0x1p-62;
}

Tally& Tally::operator+=(const Tally& more) {
  count += more.count;
  sum = {sum.high + more.sum.high, sum.low + more.sum.low};
  squares = {squares.high + more.squares.high, squares.low + more.squares.low};
  flops += more.flops;
  return *this;
}

void Bucket::add(double value, double flops, Tally& to) const {
  to.count += 1;
  to.sum.add(value);
  to.squares.add(value * value * tasks);
  to.flops += flops;
}

int bin_of(double weight) {
  if (!(weight > 0)) return 0;
  return static_cast<int>(std::clamp<double>(bin_of_one + bins_per_octave * std::log2(weight), 0, bin_count - 1));
}

double weight_of(int bin) { return std::exp2(1.0 * (bin - bin_of_one) / bins_per_octave); }

Sampling Sampling::exact(Size tasks) {
  return {.wanted = all_samples, .buckets = {{.tasks = static_cast<double>(tasks), .rate = 1}}};
}

Sampling Sampling::stratified(std::span<const double> counts, std::uint64_t seed) {
  const double tasks = std::accumulate(counts.begin(), counts.end(), 0.0);
  double weight = 0;
  for (int bin = 0; bin < bin_count; ++bin) weight += counts[bin] * weight_of(bin);
  const double count = std::clamp(std::floor(tasks / least_tasks_per_bucket), 1.0, most_buckets);
  if (count == 1) return exact(static_cast<Size>(tasks));

  // Buckets get about equal shares of the samples; `rate` holds the share at first.
  Sampling sampling{.seed = seed, .wanted = count * first_samples_per_bucket, .buckets = {Bucket{}}};
  double shared_out = 0;
  for (int bin = 0; bin < bin_count; ++bin) {
    if (sampling.buckets.back().rate >= 1 / count && shared_out < 1 - 0.5 / count) sampling.buckets.push_back({bin});
    const double share = counts[bin] * (blind_share / tasks + (1 - blind_share) * weight_of(bin) / weight);
    sampling.buckets.back().tasks += counts[bin];
    sampling.buckets.back().rate += share;
    shared_out += share;
  }
  for (Bucket& bucket : sampling.buckets) bucket.rate /= bucket.tasks;
  return sampling;
}

int Sampling::bucket_of(int bin) const {
  return static_cast<int>(std::ranges::upper_bound(buckets, bin, {}, &Bucket::first_bin) - buckets.begin()) - 1;
}

bool Sampling::in_this_round(Size task, int bucket) const { return takes(uniform_number(seed, task), bucket); }

bool Sampling::takes(double number, int bucket) const {
  return chance(buckets[bucket], wanted_before) <= number && number < chance(buckets[bucket], wanted);
}

double Sampling::planned_share() const {
  double all = 0;
  double planned = 0;
  for (const Bucket& bucket : buckets) {
    all += bucket.tasks;
    planned += bucket.tasks * chance(bucket, wanted);
  }
  return all > 0 ? planned / all : 1;
}

Sampling::Estimate Sampling::estimate() const {
  double value = 0;
  double total_variance = 0;
  for (const Bucket& bucket : buckets) {
    const Tally& tally = bucket.tally;
    if (chance(bucket, wanted) == 1) {
      value += tally.sum.value();
    } else if (tally.count > 0) {
      value += tally.sum.value() * bucket.tasks / tally.count;
      total_variance += variance(bucket, tally.count);
    }
  }
  return {value, std::sqrt(total_variance)};
}

bool Sampling::meets(double target_error) const {
  if (planned_share() == 1) return true;
  const bool trusted = std::ranges::all_of(buckets, [](const Bucket& bucket) {
    return bucket.tally.count >= std::min(bucket.tasks, least_samples_per_bucket);
  });
  return target_error > 0 && trusted && estimate().standard_error <= target_error;
}

void Sampling::start_round(double target_error) {
  wanted_before = wanted;
  if (target_error == 0) wanted = all_samples;
  for (int step = 0; step < most_growth_steps && target_error > 0; ++step) {
    wanted *= growth_step;
    double expected = 0;
    for (const Bucket& bucket : buckets) expected += variance(bucket, bucket.tasks * chance(bucket, wanted));
    if (expected <= target_error * target_error) return;
  }
}

}  // namespace torcc::triple
