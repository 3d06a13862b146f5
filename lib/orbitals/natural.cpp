#include "orbitals/natural.hpp"

#include <algorithm>

#include "engine/eigensolver.hpp"
#include "kernel/gemm.hpp"

namespace torcc {
namespace {

/// `right` has as many rows as `left` has columns.
Matrix multiply(const Matrix& left, MatrixView right, Size columns) {
  Matrix product(left.rows, columns);
  gemm(left.rows, columns, left.columns, 1, view(left), right, 0, view(product));
  return product;
}

/// The Fock matrix over combinations of semicanonical orbitals.
Matrix fock_over(const Matrix& combinations, const double* energies) {
  Matrix scaled = combinations;
  for (Size n = 0; n < scaled.rows; ++n) {
    for (Size a = 0; a < scaled.columns; ++a) scaled(n, a) *= energies[a];
  }
  return multiply(scaled, view(combinations).transpose(), combinations.rows);
}

OrbitalSet without_virtuals(OrbitalSet set) {
  set.rotation.rows = set.occupied_range().end;
  set.rotation.values.resize(set.rotation.rows * set.rotation.columns);
  set.energies.resize(set.rotation.rows);
  set.irreps.resize(set.rotation.rows);
  return set;
}

/// Adds to `set` the semicanonical orbitals that span `natural`, which are combinations of a group of `full`.
void append_semicanonical(const World& world, OrbitalSet& set, const OrbitalSet& full, const OrbitalGroup& group,
                          const Matrix& natural) {
  const Matrix fock = fock_over(natural, &full.energies[group.orbitals.begin]);
  const auto [energies, vectors] = diagonalize(world, {matrix_problem(fock)}).front();
  Matrix rotation = multiply(multiply(vectors, view(natural), natural.columns),
                             view(full.rotation).from(group.orbitals.begin, 0), full.rotation.columns);
  world.broadcast(rotation.values);  // Ranks may round their products differently.
  set.rotation.values.insert(set.rotation.values.end(), rotation.values.begin(), rotation.values.end());
  set.rotation.rows += rotation.rows;
  set.energies.insert(set.energies.end(), energies.begin(), energies.end());
  set.irreps.resize(set.rotation.rows, group.irrep);
}

}  // namespace

NaturalOrbitals::NaturalOrbitals(const Hamiltonian& hamiltonian)
    : amplitudes_(hamiltonian.spaces, "t", "T"),
      mp2_(hamiltonian, amplitudes_),
      density_(hamiltonian.spaces, amplitudes_) {}

Stage NaturalOrbitals::stage(int ranks) const {
  Stage stage = mp2_.stage();
  stage.name = "natural orbitals";
  stage.held.push_back(density_.density);
  stage.programs.push_back(density_.program);
  const std::vector<Segment> segments = density_.density.shape().space(0).segments();
  Size order = 0;
  for (const Segment& segment : segments) order = std::max(order, segment.size);
  constexpr Size matrices_in_passing = 6;
  stage.own_bytes +=
      eigensolver_bytes(order, std::ssize(segments), ranks) + matrices_in_passing * order * order * real_bytes;
  return stage;
}

Orbitals NaturalOrbitals::find(const World& world, Engine& engine, const Orbitals& full, double threshold) const {
  Orbitals kept{{}, mp2_.solve(engine)};
  engine.run(density_.program, Precision::fp64);

  std::vector<OrbitalGroup> groups = full.groups();
  std::erase_if(groups, [](const OrbitalGroup& group) { return group.occupied; });
  const auto dropped = [threshold](const std::vector<double>& occupations) {
    return std::ranges::upper_bound(occupations, threshold) - occupations.begin();
  };
  std::vector<Eigenproblem> problems(groups.size());
  std::ranges::transform(groups, problems.begin(), [&](const OrbitalGroup& group) {
    return block_problem(engine, density_.density, group.coordinates, dropped);
  });
  const std::vector<Eigensystem> natural = diagonalize(world, problems);

  for (const OrbitalSet& set : full.spins) kept.spins.push_back(without_virtuals(set));
  for (Size n = 0; n < std::ssize(groups); ++n) {
    const int spin = groups[n].spin;
    append_semicanonical(world, kept.spins[spin], full.spins[spin], groups[n], natural[n].vectors);
  }
  return kept;
}

}  // namespace torcc
