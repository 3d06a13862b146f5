#pragma once

#include "engine/eigensolver.hpp"
#include "orbitals/batches.hpp"
#include "orbitals/labels.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// The factors over the file's orbitals, as one matrix [Q, pair] for each spin and each irrep of the pairs.
struct FactorBlocks {
  std::vector<Tensor> tensors;  ///< By spin, then by irrep.
  [[nodiscard]] const Tensor& at(int spin, int irrep) const { return tensors[spin * irrep_count + irrep]; }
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
  /// Once all rows are in: the 2-norm of the integrals that the labels forbid.
  [[nodiscard]] double forbidden_norm(Engine& engine) const;
  /// For each irrep, the combinations of auxiliary functions that carry its integrals.
  [[nodiscard]] std::vector<Eigensystem> combinations(const World& world, Engine& engine) const;
  /// Enters the stage that projects the sorted factors on the combinations, and runs it.
  [[nodiscard]] FactorBlocks adapt(const World& world, Engine& engine,
                                   const std::vector<Eigensystem>& combinations) const;

  struct Projection {
    std::vector<Tensor> combinations;
    FactorBlocks adapted;
    Stage stage;
  };
  /// What `adapt` enters, for so many combinations in each irrep.
  [[nodiscard]] Projection projection(const std::array<Size, irrep_count>& counts) const;
  /// The counts to expect: each irrep takes about its share of the pairs.
  [[nodiscard]] std::array<Size, irrep_count> estimated_counts() const;

 private:
  void record_gram_matrices();

  Size orbitals_;
  Space auxiliary_;
  std::vector<Pairs> pairs_;
  std::array<Size, irrep_count> pair_counts_{};  ///< Over both spins.
  FactorBlocks sorted_;
  std::array<Tensor, irrep_count> grams_;
  Scalar forbidden_{"forbidden"};
  Program gram_program_{"Gram matrices"};
};

}  // namespace torcc
