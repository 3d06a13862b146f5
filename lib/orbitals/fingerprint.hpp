#pragma once

#include "orbitals/labels.hpp"
#include "orbitals/loader.hpp"

namespace torcc {

/// Hashes the factors row by row, so that it does not matter which rank reads a row, or when.
class FactorHash {
 public:
  void add(int spin, Range rows, std::span<const double> values);
  /// Collective. Joins all ranks' rows with everything else that defines the amplitudes.
  [[nodiscard]] Fingerprint fingerprint(const World& world, const IntegralsHeader& header, const Labels& labels,
                                        Size frozen, double fno_threshold) const;

 private:
  Fingerprint sum_{};
};

}  // namespace torcc
