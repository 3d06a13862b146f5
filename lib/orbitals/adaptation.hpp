#pragma once

#include "engine/eigensolver.hpp"
#include "orbitals/batches.hpp"
#include "orbitals/labels.hpp"
#include "tensor/engine.hpp"

namespace torcc {

using IrrepCounts = std::array<Size, irrep_count>;

/// Factors over the file's orbitals, as a matrix [Q, pair] that is block diagonal in the irreps.
struct FactorBlocks {
  Tensor tensor;
  std::vector<Range> rows;     ///< By irrep.
  std::vector<Range> columns;  ///< By spin, then by irrep.

  /// Some rows of one block, counted from its first.
  [[nodiscard]] Box box(int spin, int irrep, Range some) const;
};

/// Gives the auxiliary functions irreps. With C the columns of the factors whose pairs are of one irrep, the integrals
/// among those pairs are C^T C. They stay the same when C is projected on the eigenvectors of its Gram matrix C C^T,
/// and if the orbitals have their symmetry most eigenvalues vanish. The steps are in the order of their use.
class Adaptation {
 public:
  Adaptation(const IntegralsHeader& header, const Labels& labels);

  /// It holds the sorted factors and their Gram matrices.
  [[nodiscard]] Stage gram_stage(int ranks) const;
  /// Not collective. Sorts rows of the file by irrep, through `room`, and hands them to the engine.
  void take(Engine& engine, int spin, Range rows, std::span<const double> values, const Batch& room) const;
  /// Once all rows are in.
  void form_gram_matrices(Engine& engine) const;
  /// The 2-norm of the integrals that the labels forbid.
  [[nodiscard]] double forbidden_norm(const World& world, Engine& engine) const;
  /// For each irrep, the combinations of auxiliary functions that carry its integrals.
  [[nodiscard]] std::vector<Matrix> combinations(const World& world, Engine& engine) const;
  /// Enters the stage that projects the sorted factors on the combinations, and runs it.
  [[nodiscard]] FactorBlocks adapt(const World& world, Engine& engine, const std::vector<Matrix>& combinations) const;

  struct Projection {
    Tensor combinations;
    FactorBlocks adapted;
    Stage stage;
  };
  /// What `adapt` enters, for so many combinations in each irrep.
  [[nodiscard]] Projection projection(const IrrepCounts& counts) const;
  /// The counts to expect: each irrep takes about its share of the pairs.
  [[nodiscard]] IrrepCounts estimated_counts() const;

 private:
  Size orbitals_, auxiliary_;
  std::vector<Pairs> pairs_;
  IrrepCounts pair_counts_{};  ///< Over both spins.
  FactorBlocks sorted_;        ///< Each irrep that has pairs has all of the file's rows.
  Tensor gram_;
  Program gram_program_{"Gram matrices"};
};

}  // namespace torcc
