#include "methods/diis.hpp"

#include <algorithm>
#include <cmath>

namespace torcc {

Diis::Diis(const Spaces& spaces, int capacity, Precision step_precision) : letters_(spaces) {
  for (int n = 0; capacity > 1 && n < capacity; ++n) {
    entries_.push_back({{spaces, "t", "T"}, {spaces, "dt", "dT", step_precision}});
  }
}

std::vector<Tensor> Diis::tensors() const {
  std::vector<Tensor> all;
  for (const auto& [amplitudes, step] : entries_) {
    all.insert(all.end(), {amplitudes.singles, amplitudes.doubles, step.singles, step.doubles});
  }
  return all;
}

std::vector<Diis::Entry> Diis::entries() const { return {entries_.begin(), entries_.begin() + used_}; }

std::vector<Diis::Entry> Diis::restore(int count) {
  used_ = std::min(count, static_cast<int>(entries_.size()));
  overlaps_.clear();
  return entries();
}

void Diis::advance(Engine& engine, const Amplitudes& amplitudes, const Amplitudes& step) {
  if (entries_.empty()) return combine(engine, amplitudes, {{1, &amplitudes}, {1, &step}});
  if (used_ == std::ssize(entries_)) drop_oldest();
  const Entry& newest = entries_[used_++];
  combine(engine, newest.amplitudes, {{1, &amplitudes}, {1, &step}});
  combine(engine, newest.step, {{1, &step}});
  while (std::ssize(overlaps_) < used_) add_overlaps(engine);

  const std::vector<double> weights = diis_weights(overlaps_);
  Combination best;
  for (int n = 0; n < used_; ++n) {
    if (weights[n] != 0) best.emplace_back(weights[n], &entries_[n].amplitudes);
  }
  combine(engine, amplitudes, best);
}

void Diis::drop_oldest() {
  std::rotate(entries_.begin(), entries_.begin() + 1, entries_.end());
  --used_;
  if (!overlaps_.empty()) overlaps_.erase(overlaps_.begin());
  for (std::vector<double>& row : overlaps_) row.erase(row.begin());
}

void Diis::combine(Engine& engine, const Amplitudes& result, const Combination& parts) const {
  const auto& [i, j, k, l, a, b, c, d, p, q, Q] = letters_;
  Sum singles;
  Sum doubles;
  for (const auto& [weight, part] : parts) {
    singles = singles + weight * part->singles(i, a);
    doubles = doubles + weight * part->doubles(i, a, j, b);
  }
  const Program eq("DIIS");
  eq(result.singles(i, a)) = singles;
  eq(result.doubles(i, a, j, b)) = doubles;
  engine.run(eq, Precision::fp64);
}

void Diis::add_overlaps(Engine& engine) {
  const std::size_t row = overlaps_.size();
  std::vector<double>& overlaps = overlaps_.emplace_back();
  for (std::size_t column = 0; column <= row; ++column) {
    const Program eq("DIIS");
    const Scalar overlap = record_overlap(letters_, entries_[row].step, entries_[column].step, eq);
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
