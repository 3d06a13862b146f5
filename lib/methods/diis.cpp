#include "methods/diis.hpp"

#include <algorithm>
#include <cmath>

namespace torcc {

Diis::Diis(const Spaces& spaces, int size, Precision precision)
    : letters_(spaces), present_step_(spaces, "dt", "dT", precision) {
  for (int n = 1; n < size; ++n) entries_.push_back({{spaces, "x", "X", precision}, {spaces, "dt", "dT", precision}});
}

std::vector<Tensor> Diis::tensors() const {
  if (entries_.empty()) return {};
  std::vector<Tensor> all{present_step_.singles, present_step_.doubles};
  for (const auto& [link, step] : entries_)
    all.insert(all.end(), {link.singles, link.doubles, step.singles, step.doubles});
  return all;
}

std::vector<Diis::Entry> Diis::entries() const { return {entries_.begin(), entries_.begin() + used_}; }

std::vector<Diis::Entry> Diis::restore(int count) {
  used_ = std::min(count, most_entries());
  overlaps_.clear();
  return entries();
}

void Diis::advance(Engine& engine, const Amplitudes& amplitudes, const Amplitudes& step) {
  if (entries_.empty()) return combine(engine, amplitudes, {{1, amplitudes}, {1, step}});
  combine(engine, present_step_, {{1, step}});
  while (std::ssize(overlaps_) <= used_) add_overlaps(engine);
  const std::vector<double> weights = diis_weights(overlaps_);

  // The chain of links now ends at amplitudes + step. Each counts for its own entry and all older ones.
  if (used_ > 0) combine(engine, entries_[used_ - 1].link, {{1, entries_[used_ - 1].link}, {-1, step}});
  Combination from_best;
  double weight = 0;
  for (int n = 0; n < used_; ++n) from_best.emplace_back(weight -= weights[n], entries_[n].link);

  if (used_ == most_entries()) drop_oldest();
  Entry& newest = entries_[used_++];
  std::swap(newest.step, present_step_);
  combine(engine, newest.link, from_best.empty() ? Combination{{0, step}} : from_best);
  combine(engine, amplitudes, {{1, amplitudes}, {1, step}, {-1, newest.link}});
}

void Diis::drop_oldest() {
  std::rotate(entries_.begin(), entries_.begin() + 1, entries_.end());
  --used_;
  overlaps_.erase(overlaps_.begin());
  for (std::vector<double>& row : overlaps_) row.erase(row.begin());
}

void Diis::combine(Engine& engine, const Amplitudes& result, const Combination& parts) const {
  const auto& [i, j, k, l, a, b, c, d, p, q, Q] = letters_;
  Sum singles;
  Sum doubles;
  for (const auto& [weight, part] : parts) {
    singles = singles + weight * part.singles(i, a);
    doubles = doubles + weight * part.doubles(i, a, j, b);
  }
  const Program eq("DIIS");
  eq(result.singles(i, a)) = singles;
  eq(result.doubles(i, a, j, b)) = doubles;
  engine.run(eq, Precision::fp64);
}

void Diis::add_overlaps(Engine& engine) {
  const auto step = [&](Size n) { return n < used_ ? entries_[n].step : present_step_; };
  const Size row = std::ssize(overlaps_);
  std::vector<double>& overlaps = overlaps_.emplace_back();
  for (Size column = 0; column <= row; ++column) {
    const Program eq("DIIS");
    const Scalar overlap = record_overlap(letters_, step(row), step(column), eq);
    engine.run(eq, Precision::fp64);
    overlaps.push_back(overlap.value());
  }
}

Scalar record_overlap(const Letters& letters, const Amplitudes& one, const Amplitudes& other, const Program& eq) {
  const auto& [i, j, k, l, a, b, c, d, p, q, Q] = letters;
  Scalar overlap("overlap");
  eq(overlap) = one.singles(i, a) * other.singles(i, a);
  eq(overlap) += one.doubles(i, a, j, b) * other.doubles(i, a, j, b);
  return overlap;
}

// A least-squares fit of the newest step by its differences from the others. Gaussian elimination takes them newest
// first, and passes over any that the newer ones nearly span.
std::vector<double> diis_weights(const std::vector<std::vector<double>>& overlaps) {
  const int newest = static_cast<int>(overlaps.size()) - 1;
  const auto overlap = [&](int m, int n) { return overlaps[std::max(m, n)][std::min(m, n)]; };
  std::vector<std::vector<double>> system(newest);  // The last column is the right-hand side.
  for (int m = 0; m < newest; ++m) {
    const double along_newest = overlap(newest, newest) - overlap(m, newest);
    for (int n = 0; n < newest; ++n) system[m].push_back(overlap(m, n) - overlap(n, newest) + along_newest);
    system[m].push_back(along_newest);
  }

  constexpr double least_independence = 1e-12;
  std::vector<int> pivots;
  for (int m = newest - 1; m >= 0; --m) {
    if (!(system[m][m] > least_independence * (overlap(m, m) + overlap(newest, newest)))) continue;
    pivots.push_back(m);
    for (int row = 0; row < newest; ++row) {
      const double factor = row == m ? 0 : system[row][m] / system[m][m];
      for (int n = 0; n <= newest; ++n) system[row][n] -= factor * system[m][n];
    }
  }

  std::vector<double> weights(overlaps.size());
  weights[newest] = 1;
  for (const int m : pivots) {
    weights[m] = system[m][newest] / system[m][m];
    weights[newest] -= weights[m];
  }
  return weights;
}

}  // namespace torcc
