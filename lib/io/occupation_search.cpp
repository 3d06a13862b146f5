#include "io/occupation_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>
#include <tuple>

#include "core/error.hpp"
#include "kernel/gemm.hpp"

namespace torcc {
namespace {

/// Each trial costs a Fock matrix.
constexpr Size most_trials = 48;

struct Candidate {
  double energy = 0;
  Occupation occupation;
  bool operator<(const Candidate& other) const {
    return std::tie(energy, other.occupation) < std::tie(other.energy, occupation);
  }
};

/// A determinant's energy is a quadratic function of its occupation numbers, E = h n + n W n / 2, over spin orbitals.
/// That ranks determinants with no Fock matrix built.
class Landscape {
 public:
  explicit Landscape(const ForeignHamiltonian& hamiltonian)
      : n_(hamiltonian.orbitals), restricted_(hamiltonian.restricted()), h_(2 * n_), w_(2 * n_, 2 * n_) {
    Matrix densities(hamiltonian.factors.count, 2 * n_);
    for (const int spin : {0, 1}) {
      std::vector<double> exchange(triangle(n_));
      for (Size Q = 0; Q < densities.rows; ++Q) {
        const double* pairs = hamiltonian.pairs(Q, spin);
        for (Size p = 0; p < n_; ++p) densities(Q, spin * n_ + p) = pairs[packed(p, p)];
        for (Size pq = 0; pq < triangle(n_); ++pq) exchange[pq] += pairs[pq] * pairs[pq];
      }
      for (Size p = 0; p < n_; ++p) {
        h_[spin * n_ + p] = hamiltonian.one_electron[hamiltonian.set_of(spin)](p, p);
        for (Size q = 0; q < n_; ++q) w_(spin * n_ + p, spin * n_ + q) = -exchange[packed(p, q)];
      }
    }
    gemm(2 * n_, 2 * n_, densities.rows, 1, view(densities).transpose(), view(densities), 1, view(w_));
  }

  [[nodiscard]] const std::vector<double>& bare_energies() const { return h_; }

  /// The energy is rounded, so that rounding errors do not choose between degenerate determinants.
  [[nodiscard]] Candidate ranked(const Occupation& occupation) const {
    const std::vector<double> fock = fock_diagonal(occupation);
    double energy = 0;
    for (Size x = 0; x < 2 * n_; ++x) energy += occupation[x / n_][x % n_] * (h_[x] + fock[x]) / 2;
    return {rounded(energy), occupation};
  }

  /// The `count` lowest determinants that differ by swapping two orbitals of one set.
  [[nodiscard]] std::vector<Candidate> neighbours(const Occupation& occupation, Size count) const {
    std::vector<Swap> swaps = all_swaps(occupation);
    count = std::min(count, std::ssize(swaps));
    std::ranges::partial_sort(swaps, swaps.begin() + count, {},
                              [](const Swap& swap) { return std::tie(swap.change, swap.p, swap.q, swap.spins.begin); });
    std::vector<Candidate> found;
    for (const Swap& swap : std::span(swaps).first(count)) {
      Occupation swapped = occupation;
      for (Size s = swap.spins.begin; s < swap.spins.end; ++s) std::swap(swapped[s][swap.p], swapped[s][swap.q]);
      found.push_back(ranked(swapped));
    }
    return found;
  }

  [[nodiscard]] Candidate descend(const Occupation& start) const {
    Candidate lowest = ranked(start);
    while (true) {
      const std::vector<Candidate> next = neighbours(lowest.occupation, 1);
      if (next.empty() || !(next[0].energy < lowest.energy)) return lowest;
      lowest = next[0];
    }
  }

 private:
  struct Swap {
    Range spins;
    Size p = 0, q = 0;
    double change = 0;
  };

  static double rounded(double energy) { return std::round(energy * 1e7) / 1e7; }

  [[nodiscard]] std::vector<double> fock_diagonal(const Occupation& occupation) const {
    std::vector<double> fock = h_;
    for (Size y = 0; y < 2 * n_; ++y) {
      if (occupation[y / n_][y % n_] == 0) continue;
      for (Size x = 0; x < 2 * n_; ++x) fock[x] += w_(y, x);
    }
    return fock;
  }

  /// Nothing if the two orbitals are occupied alike.
  [[nodiscard]] std::optional<double> energy_change(const Occupation& occupation, const std::vector<double>& fock,
                                                    const Swap& swap) const {
    const auto gain = [&](Size spin) { return occupation[spin][swap.q] - occupation[spin][swap.p]; };
    std::optional<double> change;
    for (Size s = swap.spins.begin; s < swap.spins.end; ++s) {
      if (gain(s) == 0) continue;
      const Size p = s * n_ + swap.p;
      const Size q = s * n_ + swap.q;
      double slope = fock[p] - fock[q];
      for (Size t = swap.spins.begin; t < swap.spins.end; ++t) {
        const auto coupling = [&](Size x) { return w_(x, t * n_ + swap.p) - w_(x, t * n_ + swap.q); };
        slope += gain(t) * (coupling(p) - coupling(q)) / 2;
      }
      change = change.value_or(0) + gain(s) * slope;
    }
    return change;
  }

  [[nodiscard]] std::vector<Swap> all_swaps(const Occupation& occupation) const {
    const std::vector<double> fock = fock_diagonal(occupation);
    std::vector<Swap> swaps;
    in_pieces(2, restricted_ ? 2 : 1, [&](Range spins) {
      for (Size p = 0; p < n_; ++p) {
        for (Size q = 0; q < p; ++q) {
          const std::optional<double> change = energy_change(occupation, fock, {spins, p, q});
          if (change) swaps.push_back({spins, p, q, rounded(*change)});
        }
      }
    });
    return swaps;
  }

  Size n_;
  bool restricted_;
  std::vector<double> h_;
  Matrix w_;
};

[[noreturn]] void refuse(const ForeignHamiltonian& hamiltonian, const Determinant& lowest) {
  fail(Status::bad_input,
       "{}: no Hartree-Fock determinant of {} alpha and {} beta electrons was found in its orbitals. The lowest one "
       "({:.8f} Eh) misses Brillouin's condition by {:.1e}. Write the file from a converged SCF, or choose the "
       "determinant with the occupation key; this one is: occupation = {}",
       hamiltonian.file, hamiltonian.electrons[0], hamiltonian.electrons[1], lowest.energy, lowest.brillouin,
       list_orbitals(lowest.occupation));
}

/// A determinant that fills whole irreps meets Brillouin's condition in any orbitals, however excited it is. The
/// orbitals were made for it only if the condition holds by a cancellation of one- and two-electron terms.
bool shaped_the_orbitals(const ForeignHamiltonian& hamiltonian, const Determinant& determinant) {
  constexpr double beyond_noise = 1e-3;
  if (!determinant.is_hartree_fock()) return false;
  for (const int spin : {0, 1}) {
    const std::vector<int>& occupation = determinant.occupation[spin];
    const Matrix& h = hamiltonian.one_electron[hamiltonian.set_of(spin)];
    for (Size p = 0; p < h.rows; ++p) {
      for (Size q = 0; q < p; ++q) {
        if (occupation[p] != occupation[q] && std::abs(h(p, q)) > beyond_noise) return true;
      }
    }
  }
  return false;
}

/// Tries determinants from the lowest up, since an SCF may have converged to an excited one, and at last the file's
/// first orbitals.
Determinant search(const ForeignHamiltonian& hamiltonian) {
  const Landscape landscape(hamiltonian);
  const Occupation first_orbitals = hamiltonian.aufbau(std::vector<double>(2 * hamiltonian.orbitals));
  std::set<Candidate> waiting{landscape.descend(first_orbitals),
                              landscape.descend(hamiltonian.aufbau(landscape.bare_energies()))};
  std::set<Candidate> tried;
  while (!waiting.empty() && std::ssize(tried) < most_trials) {
    const Candidate& next = *tried.insert(waiting.extract(waiting.begin())).position;
    Determinant determinant(hamiltonian, next.occupation);
    const bool is_lowest = &next == &*tried.begin();
    if (is_lowest ? determinant.is_hartree_fock() : shaped_the_orbitals(hamiltonian, determinant)) return determinant;
    for (const Candidate& neighbour : landscape.neighbours(next.occupation, most_trials)) {
      if (!tried.contains(neighbour)) waiting.insert(neighbour);
    }
  }
  Determinant determinant(hamiltonian, first_orbitals);
  if (!shaped_the_orbitals(hamiltonian, determinant)) refuse(hamiltonian, {hamiltonian, tried.begin()->occupation});
  return determinant;
}

bool has_the_electrons(const ForeignHamiltonian& hamiltonian, const Occupation& occupation) {
  return std::ranges::equal(occupation, hamiltonian.electrons, {},
                            [](const std::vector<int>& spin) { return std::ranges::count(spin, 1); });
}

}  // namespace

Occupation ForeignHamiltonian::aufbau(const std::vector<double>& energies) const {
  Occupation occupation;
  for (const int spin : {0, 1}) {
    std::vector<Size> order(orbitals);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Size p) { return energies[set_of(spin) * orbitals + p]; });
    occupation[spin].resize(orbitals);
    for (Size k = 0; k < electrons[spin]; ++k) occupation[spin][order[k]] = 1;
  }
  return occupation;
}

FoundDeterminant find_hartree_fock(const ForeignHamiltonian& hamiltonian) {
  for (const Hint& hint : hamiltonian.hints) {
    if (!has_the_electrons(hamiltonian, hint.occupation)) continue;
    Determinant determinant(hamiltonian, hint.occupation);
    if (determinant.is_hartree_fock()) return {std::move(determinant), hint.source};
  }
  return {search(hamiltonian), "a search"};
}

}  // namespace torcc
