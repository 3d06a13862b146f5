#include "orbitals/rotation.hpp"

#include <omp.h>

#include "kernel/gemm.hpp"
#include "orbitals/batches.hpp"

namespace torcc {
namespace {

/// A segment's orbitals as combinations of the few file orbitals that they can draw on.
struct GroupRotation {
  OrbitalGroup group;
  std::vector<Size> sources;
  Matrix coefficients;  ///< [orbital, source]
};

std::vector<GroupRotation> group_rotations(const IntegralsHeader& header, const Labels& labels,
                                           const Orbitals& orbitals) {
  std::vector<GroupRotation> rotations;
  for (const OrbitalGroup& group : orbitals.groups()) {
    std::vector<Size> sources = file_orbitals(header, labels, group.spin, group.occupied, group.irrep);
    Matrix coefficients(group.orbitals.size(), std::ssize(sources));
    for (Size p = 0; p < coefficients.rows; ++p) {
      for (Size u = 0; u < coefficients.columns; ++u) {
        coefficients(p, u) = orbitals.spins[group.spin].rotation(group.orbitals.begin + p, sources[u]);
      }
    }
    rotations.push_back({group, std::move(sources), std::move(coefficients)});
  }
  return rotations;
}

/// The most elements between two segments, before their rotation.
Size largest_block(const std::vector<GroupRotation>& rotations) {
  Size edge = 0;
  for (const GroupRotation& rotation : rotations) edge = std::max(edge, rotation.coefficients.columns);
  return edge * edge;
}

/// Rotates the block between two segments, for each row of a batch.
class BlockRotator {
 public:
  BlockRotator(Size orbitals, Size largest_block)
      : gathered_(orbitals, largest_block), half_(orbitals, largest_block), rotated_(orbitals, largest_block) {}

  /// `element(row, u, w)` is in the file's orbitals. The result is [row, p, q].
  template <class Element>
  std::span<const double> rotate(const GroupRotation& left, const GroupRotation& right, Size rows,
                                 const Element& element) const {
    const Matrix& L = left.coefficients;
    const Matrix& R = right.coefficients;
    const std::span<double> gathered = gathered_.first(rows * L.columns * R.columns);
    const std::span<double> half = half_.first(rows * L.columns * R.rows);
    const std::span<double> rotated = rotated_.first(rows * L.rows * R.rows);
    // A batch too short to share out has long rows, on which the BLAS's own threads pay.
#pragma omp parallel for if (rows >= omp_get_max_threads())
    for (Size row = 0; row < rows; ++row) {
      double* next = &gathered[row * L.columns * R.columns];
      const MatrixView block{next, R.columns};
      for (const Size u : left.sources) {
        for (const Size w : right.sources) *next++ = element(row, u, w);
      }
      const MatrixView half_rotated{&half[row * L.columns * R.rows], R.rows};
      gemm(L.columns, R.rows, R.columns, 1, block, view(R).transpose(), 0, half_rotated);
      gemm(L.rows, R.rows, L.columns, 1, view(L), half_rotated, 0, {&rotated[row * L.rows * R.rows], R.rows});
    }
    return rotated;
  }

 private:
  Batch gathered_, half_, rotated_;
};

class HamiltonianWriter {
 public:
  HamiltonianWriter(Engine& engine, const Hamiltonian& hamiltonian, const IntegralsHeader& header, const Labels& labels,
                    const Orbitals& orbitals)
      : engine_(engine),
        hamiltonian_(hamiltonian),
        header_(header),
        pairs_(labels.irreps.begin(), labels.irreps.end()),
        rotations_(group_rotations(header, labels, orbitals)),
        rotator_(header.orbitals, largest_block(rotations_)),
        rows_(header.orbitals, triangle(header.orbitals)) {}

  void write_fock() const {
    for (const GroupRotation& left : rotations_) {
      const Matrix& fock = header_.spins[left.group.spin].fock;
      for (const GroupRotation& right : rotations_) {
        if (left.group.spin != right.group.spin || left.group.irrep != right.group.irrep) continue;
        engine_.write(hamiltonian_.fock, {left.group.coordinates, right.group.coordinates},
                      rotator_.rotate(left, right, 1, [&](Size, Size u, Size w) { return fock(u, w); }));
      }
    }
  }

  /// `share` is in the coordinates of the auxiliary space.
  void write_factors(Range share, const FactorReader& read) const {
    Size first = 0;
    for (const Segment& segment : hamiltonian_.spaces.auxiliary.segments()) {
      const Range mine{std::max(share.begin, first), std::min(share.end, first + segment.size)};
      for (int spin = 0; spin < std::ssize(pairs_); ++spin) {
        const Size length = std::ssize(pairs_[spin].columns(segment.irrep));
        if (length == 0) continue;
        in_batches(mine, header_.orbitals, [&](Range rows) {
          const std::span<double> values = rows_.first(rows.size() * length);
          read(spin, segment.irrep, {rows.begin - first, rows.end - first}, values);
          write_rows(spin, segment.irrep, rows, values);
        });
      }
      first += segment.size;
    }
  }

 private:
  void write_rows(int spin, int irrep, Range rows, std::span<const double> values) const {
    const Pairs& pairs = pairs_[spin];
    const Size length = std::ssize(pairs.columns(irrep));
    const auto element = [&](Size row, Size u, Size w) { return values[row * length + pairs.place(u, w)]; };
    for (const GroupRotation& left : rotations_) {
      for (const GroupRotation& right : rotations_) {
        const OrbitalGroup& p = left.group;
        const OrbitalGroup& q = right.group;
        const bool is_stored = p.coordinates.begin >= q.coordinates.begin;
        if (!is_stored || p.spin != spin || q.spin != spin || (p.irrep ^ q.irrep) != irrep) continue;
        engine_.write(hamiltonian_.factors, {rows, p.coordinates, q.coordinates},
                      rotator_.rotate(left, right, rows.size(), element));
      }
    }
  }

  Engine& engine_;
  const Hamiltonian& hamiltonian_;
  const IntegralsHeader& header_;
  std::vector<Pairs> pairs_;
  std::vector<GroupRotation> rotations_;
  BlockRotator rotator_;
  Batch rows_;
};

}  // namespace

void write_hamiltonian(const World& world, Engine& engine, const Hamiltonian& hamiltonian,
                       const IntegralsHeader& header, const Labels& labels, const Orbitals& orbitals,
                       const FactorReader& read) {
  for (const auto [spin, orbital] : orbitals.places()) {
    hamiltonian.levels.values().push_back(orbitals.spins[spin].energies[orbital]);
  }
  const HamiltonianWriter writer(engine, hamiltonian, header, labels, orbitals);
  if (world.is_root()) writer.write_fock();
  world.agree(
      [&] { writer.write_factors(share(hamiltonian.spaces.auxiliary.size(), world.size(), world.rank()), read); });
  engine.synchronize();
}

Size rotation_bytes(const IntegralsHeader& header, const Labels& labels, const Orbitals& orbitals) {
  const Size row = triangle(header.orbitals) + 3 * largest_block(group_rotations(header, labels, orbitals));
  return Batch::bytes(header.orbitals, row);
}

}  // namespace torcc
