#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// Pulay's extrapolation over the latest amplitudes and the steps that led to them. It stores only small differences,
/// for which fp32 is enough.
class Diis {
 public:
  struct Entry {
    /// The amplitudes that its step led to, less those of the next entry, or for the newest less the present ones.
    Amplitudes link;
    Amplitudes step;
  };

  /// It combines `size` amplitudes: those that the present step leads to, and those of `size` - 1 entries.
  Diis(const Spaces& spaces, int size, Precision precision);
  /// What a stage must hold for it.
  [[nodiscard]] std::vector<Tensor> tensors() const;
  [[nodiscard]] int most_entries() const { return static_cast<int>(entries_.size()); }

  /// Moves `amplitudes` by `step`, then to the best combination with the entries.
  void advance(Engine& engine, const Amplitudes& amplitudes, const Amplitudes& step);

  /// The entries in use, oldest first.
  [[nodiscard]] std::vector<Entry> entries() const;
  /// For a restart: puts up to `count` entries in use and returns them, oldest first, for the caller to write.
  std::vector<Entry> restore(int count);

 private:
  using Combination = std::vector<std::pair<double, Amplitudes>>;
  /// Only the first part may be the result itself.
  void combine(Engine& engine, const Amplitudes& result, const Combination& parts) const;
  void add_overlaps(Engine& engine);
  void drop_oldest();

  Letters letters_;
  std::vector<Entry> entries_;  ///< Those in use come first, oldest first.
  int used_ = 0;
  /// The present step, rounded like the others: overlaps of unlike roundings would hide a singular system.
  Amplitudes present_step_;
  std::vector<std::vector<double>> overlaps_;  ///< Lower triangle; rows that are missing are computed when needed.
};

/// The dot product over singles and doubles, unpacked.
Scalar record_overlap(const Letters& letters, const Amplitudes& one, const Amplitudes& other, const Program& eq);

/// Weights that sum to 1 and minimise the norm of the combined step. Old entries that make the system singular get 0.
std::vector<double> diis_weights(const std::vector<std::vector<double>>& overlaps);

}  // namespace torcc
