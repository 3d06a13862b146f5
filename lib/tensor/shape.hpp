#pragma once

#include <array>
#include <optional>
#include <variant>

#include "tensor/index.hpp"

namespace torcc {

inline constexpr int max_order = 4;

/// A tile number for each mode; 0 beyond the tensor's order.
using Block = std::array<int, max_order>;
/// A size or a stride for each mode.
using Extents = std::array<Size, max_order>;

/// The tensor is multiplied by `sign` under the exchange.
struct ExchangeSymmetry {
  Exchange exchange;
  int sign = 1;
};
/// The tensor vanishes unless the spins of `in` and of `out` have the same sum.
struct SpinConservation {
  Indices in, out;
};
using Symmetry = std::variant<ExchangeSymmetry, SpinConservation>;

inline Symmetry symmetric(Indices from, Indices to) { return ExchangeSymmetry{{std::move(from), std::move(to)}, 1}; }
inline Symmetry antisymmetric(const Index& p, const Index& q) { return ExchangeSymmetry{{{p}, {q}}, -1}; }
inline Symmetry conserves_spin(Indices in, Indices out) { return SpinConservation{std::move(in), std::move(out)}; }

/// tensor[x] = sign * tensor[y], where y[n] = x[source[n]].
struct Permutation {
  std::array<int, max_order> source{0, 1, 2, 3};
  int sign = 1;
  bool operator==(const Permutation&) const = default;
};

/// How to find any block's elements in the stored block that it derives from.
struct Derivation {
  Block stored{};
  Extents strides{};  ///< Of the block's own modes, within the stored block.
  int sign = 1;
};

/// A tensor without data: its modes, and which blocks vanish, are stored or derive from stored ones. Every tensor is
/// totally symmetric in the point group. A stored block is dense and row-major; of blocks related by symmetry the
/// lexicographically last is stored.
class Shape {
 public:
  Shape(const Indices& modes, const std::vector<Symmetry>& symmetries);

  [[nodiscard]] int order() const { return static_cast<int>(modes_.size()); }
  [[nodiscard]] const Space& space(int mode) const { return modes_[mode]; }
  [[nodiscard]] const std::vector<Permutation>& group() const { return group_; }

  [[nodiscard]] bool vanishes(const Block& block) const;
  [[nodiscard]] bool is_stored(const Block& block) const;
  [[nodiscard]] std::optional<Derivation> derive(const Block& block) const;
  /// How many blocks, itself included, derive from a stored block.
  [[nodiscard]] int multiplicity(const Block& block) const;
  /// In lexicographic order.
  [[nodiscard]] std::vector<Block> stored_blocks() const;

  /// 1 beyond the order.
  [[nodiscard]] Extents extents(const Block& block) const;
  [[nodiscard]] Extents strides(const Block& block) const;
  [[nodiscard]] Size volume(const Block& block) const;

  bool operator==(const Shape&) const = default;

 private:
  std::vector<Space> modes_;
  std::vector<Permutation> group_;
  std::vector<std::array<int, max_order>> spin_rules_;
};

/// Every combination of the spaces' tiles, in lexicographic order.
std::vector<Block> all_blocks(const std::vector<Space>& spaces);

}  // namespace torcc
