#include "io/trexio.hpp"

#include <xxhash.h>

#include <algorithm>

#include "core/precision.hpp"
#include "io/arrays.hpp"
#include "io/four_index.hpp"
#include "io/integrals.hpp"

namespace torcc {
namespace {

/// UHF files number the orbitals of both spins together, in any order.
struct Orbitals {
  Size total = 0, sets = 1;
  std::vector<int> set;
  std::vector<Size> number;  ///< Within its set.

  [[nodiscard]] Size per_set() const { return total / sets; }
  /// Reorders values of the file's orbitals as those of each set in turn.
  template <class Value>
  [[nodiscard]] std::vector<Value> by_set(const std::vector<Value>& values) const {
    std::vector<Value> sorted(total);
    for (Size p = 0; p < total; ++p) sorted[set[p] * per_set() + number[p]] = values[p];
    return sorted;
  }
};

Orbitals read_orbitals(const hdf5::Group& mo) {
  Orbitals orbitals{read_count(mo, "mo_num", 1, most_orbitals)};
  orbitals.set.resize(orbitals.total);
  if (mo.has("mo_spin")) orbitals.set = read_labels(mo.dataset("mo_spin"), orbitals.total, 1);
  std::array<Size, 2> counts{};
  for (const int set : orbitals.set) orbitals.number.push_back(counts[set]++);
  if (counts[1] > 0 && counts[0] != counts[1]) {
    fail(Status::bad_input, "{}/mo_spin marks {} alpha and {} beta orbitals; store equally many", mo.where(), counts[0],
         counts[1]);
  }
  orbitals.sets = counts[1] > 0 ? 2 : 1;
  return orbitals;
}

void require_real_molecule(const hdf5::File& file) {
  for (const char* name : {"mo/mo_coefficient_im", "mo_1e_int/mo_1e_int_core_hamiltonian_im"}) {
    if (!file.has(name)) continue;
    fail(Status::bad_input, "{} has /{}, so it is complex; write it with real orbitals", file.where(), name);
  }
  if (!file.has("pbc")) return;
  const hdf5::Group pbc = file.group("pbc");
  if (pbc.has_attribute("pbc_periodic") && pbc.integer_attribute("pbc_periodic") != 0) {
    fail(Status::bad_input, "{}: pbc_periodic is set; torcc needs the integrals of a molecule", pbc.where());
  }
}

std::vector<Matrix> read_one_electron(const hdf5::File& file, const Orbitals& orbitals) {
  const Matrix all = read_symmetric(file.dataset("mo_1e_int/mo_1e_int_core_hamiltonian"), orbitals.total);
  std::vector<Matrix> sets(orbitals.sets, Matrix(orbitals.per_set(), orbitals.per_set()));
  for (Size p = 0; p < orbitals.total; ++p) {
    for (Size q = 0; q < orbitals.total; ++q) {
      if (orbitals.set[p] == orbitals.set[q]) sets[orbitals.set[p]](orbitals.number[p], orbitals.number[q]) = all(p, q);
    }
  }
  return sets;
}

std::array<Size, 2> read_electrons(const hdf5::Group& group, const Orbitals& orbitals) {
  const Size up = read_count(group, "electron_up_num", 0, orbitals.per_set());
  const Size down = read_count(group, "electron_dn_num", up == 0 ? 1 : 0, orbitals.per_set());
  if (orbitals.sets == 1 && down > up) return {down, up};
  return {up, down};
}

/// Streams a sparse array, whose indices must be below `bounds`, into the slots that `slot_of` gives. It gives null
/// for an entry that pairs two spins, which is only an overlap of spatial functions.
template <class SlotOf>
void read_sparse(const hdf5::Group& group, const std::string& name, const std::vector<Size>& bounds, SlotOf slot_of) {
  constexpr Size batch = Size{1} << 16;
  const hdf5::Dataset all_values = group.dataset(name + "_values");
  const hdf5::Dataset all_indices = group.dataset(name + "_indices");
  const Size rank = std::ssize(bounds);
  const Size count = all_values.shape().empty() ? 1 : all_values.shape()[0];
  require_shape(all_values, {count});
  require_shape(all_indices, {checked_product(count, rank)});
  require_written(all_values);
  require_written(all_indices);
  std::vector<double> values;
  std::vector<Size> indices;
  in_pieces(count, batch, [&](Range entries) {
    values.resize(entries.size());
    indices.resize(entries.size() * rank);
    all_values.read({entries.begin}, {entries.size()}, values);
    all_indices.read({entries.begin * rank}, {entries.size() * rank}, indices);
    require_finite(all_values, entries.begin, values);
    for (Size n = 0; n < entries.size(); ++n) {
      const std::span<const Size> index(&indices[n * rank], rank);
      if (!std::ranges::equal(index, bounds, [](Size i, Size bound) { return i >= 0 && i < bound; })) {
        fail(Status::bad_input, "{}: entry {} is out of range; count from 0, orbitals first", all_indices.where(),
             entries.begin + n);
      }
      double* slot = slot_of(index);
      if (slot == nullptr || assign_once(*slot, values[n])) continue;
      fail(Status::bad_input,
           "{}: entry {} is {}, which conflicts with {} earlier for the same integral or its mirror image; TREXIO "
           "appends, so write the integrals once, to a new file",
           all_values.where(), entries.begin + n, values[n], *slot);
    }
  });
}

void read_four_index(const hdf5::Group& group, const Orbitals& orbitals, Size memory, ForeignHamiltonian& hamiltonian) {
  const FourIndex integrals(hamiltonian.file, orbitals.per_set(), orbitals.sets, memory);
  const auto pair = [&](Size p, Size q) {
    return integrals.pair(orbitals.set[p], orbitals.number[p], orbitals.number[q]);
  };
  // The order is the physicists': <pq|rs> = (pr|qs).
  read_sparse(group, "mo_2e_int_eri", std::vector<Size>(4, orbitals.total), [&](std::span<const Size> i) -> double* {
    if (orbitals.set[i[0]] != orbitals.set[i[2]] || orbitals.set[i[1]] != orbitals.set[i[3]]) return nullptr;
    return &integrals.at(pair(i[0], i[2]), pair(i[1], i[3]));
  });
  integrals.factorize_into(hamiltonian);
}

void read_cholesky(const hdf5::Group& group, const Orbitals& orbitals, Size memory, ForeignHamiltonian& hamiltonian) {
  const Size count = read_count(group, "mo_2e_int_eri_cholesky_num", 1, most_auxiliary);
  const Size pairs = triangle(orbitals.per_set());
  const Size bytes = count * orbitals.sets * pairs * real_bytes;
  require_memory(hamiltonian.file, 2 * bytes, memory);  // They are copied to the ranks.
  CholeskyVectors vectors{count, orbitals.sets * pairs, Buffer(bytes)};
  std::vector<bool> seen(count);
  // Real files put the vector last, though the specification's shape lists it first.
  const std::vector<Size> bounds{orbitals.total, orbitals.total, count};
  read_sparse(group, "mo_2e_int_eri_cholesky", bounds, [&](std::span<const Size> i) -> double* {
    seen[i[2]] = true;
    if (orbitals.set[i[0]] != orbitals.set[i[1]]) return nullptr;
    return vectors.row(i[2]) + orbitals.set[i[0]] * pairs + packed(orbitals.number[i[0]], orbitals.number[i[1]]);
  });
  if (const auto missing = std::find(seen.begin(), seen.end(), false); missing != seen.end()) {
    fail(Status::bad_input, "{} is incomplete: mo_2e_int_eri_cholesky has no entry for vector {} of {}; write it again",
         group.where(), missing - seen.begin(), count);
  }
  hamiltonian.approximation = "the Cholesky vectors of a TREXIO file";
  hamiltonian.two_electron_hash = XXH3_64bits(vectors.values.data(), bytes);
  hamiltonian.factors = std::move(vectors);
}

void read_two_electron(const hdf5::File& file, const Orbitals& orbitals, Size memory, ForeignHamiltonian& hamiltonian) {
  const hdf5::Group group = file.group("mo_2e_int");
  if (group.has("mo_2e_int_eri_values")) return read_four_index(group, orbitals, memory, hamiltonian);
  if (group.has("mo_2e_int_eri_cholesky_values")) return read_cholesky(group, orbitals, memory, hamiltonian);
  fail(Status::bad_input, "{} has neither mo_2e_int_eri nor mo_2e_int_eri_cholesky; export the MO integrals",
       group.where());
}

void add_hints(const hdf5::Group& mo, const Orbitals& orbitals, ForeignHamiltonian& hamiltonian) {
  const auto read = [&](const char* name) { return orbitals.by_set(read_reals(mo.dataset(name), {orbitals.total})); };
  if (mo.has("mo_occupation")) {
    std::vector<double> fullest_first = read("mo_occupation");
    for (double& occupation : fullest_first) occupation = -occupation;
    hamiltonian.hints.push_back({"mo_occupation", hamiltonian.aufbau(fullest_first)});
  }
  if (mo.has("mo_energy")) hamiltonian.hints.push_back({"mo_energy", hamiltonian.aufbau(read("mo_energy"))});
}

std::vector<Size> read_symmetry(const hdf5::Dataset& dataset, const Orbitals& orbitals) {
  require_shape(dataset, {orbitals.total});
  const std::vector<std::string> names = orbitals.by_set(dataset.read_texts());
  std::vector<Size> labels(names.size());
  std::ranges::transform(names, labels.begin(),
                         [&](const std::string& name) { return std::ranges::find(names, name) - names.begin(); });
  return labels;
}

}  // namespace

ForeignHamiltonian read_trexio(const std::filesystem::path& path, Size memory) {
  const hdf5::File file(path);
  require_real_molecule(file);
  const hdf5::Group mo = file.group("mo");
  const Orbitals orbitals = read_orbitals(mo);
  ForeignHamiltonian hamiltonian{path.string(), orbitals.per_set()};
  hamiltonian.one_electron = read_one_electron(file, orbitals);
  hamiltonian.electrons = read_electrons(file.group("electron"), orbitals);
  hamiltonian.constant = read_finite(file.group("nucleus"), "nucleus_repulsion");
  add_hints(mo, orbitals, hamiltonian);
  if (mo.has("mo_symmetry")) hamiltonian.labels = read_symmetry(mo.dataset("mo_symmetry"), orbitals);
  read_two_electron(file, orbitals, memory, hamiltonian);
  return hamiltonian;
}

}  // namespace torcc
