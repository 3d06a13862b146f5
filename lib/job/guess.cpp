// A checkpoint has no atomic orbitals, so orbitals are matched through the amplitudes themselves: paired by energy,
// given the signs that the largest amplitudes ask for, then turned among neighbours in energy until the guess overlaps
// most with this job's first-order amplitudes.
#include "job/guess.hpp"

#include <numeric>
#include <random>

#include "engine/eigensolver.hpp"
#include "job/checkpoint.hpp"
#include "job/parity.hpp"
#include "kernel/gemm.hpp"
#include "methods/alignment.hpp"

namespace torcc {
namespace {

/// Orbitals further apart than this, in Eh, mix less and less. Free to mix, they would also bend the guess towards MP2.
constexpr double mixing_width = 0.3;
/// CCSD and MP2 doubles of one molecule have a cosine near 0.99, or 0.95 with a stretched triple bond.
constexpr double good_cosine = 0.94, least_cosine = 0.85;

constexpr int most_attempts = 8;

struct Level {
  int spin = 0, irrep = 0;
  double energy = 0;
};

/// By coordinate.
std::vector<Level> levels_of(const Orbitals& orbitals) {
  std::vector<Level> levels;
  for (const auto& [spin, orbital] : orbitals.places()) {
    levels.push_back({spin, orbitals.spins[spin].irreps[orbital], orbitals.spins[spin].energies[orbital]});
  }
  return levels;
}

/// For each of this job's coordinates, one of the guess's.
struct Pairing {
  std::vector<Size> partner;
  std::vector<int> sign;
  std::vector<double> my_energy, their_energy;
};

Pairing pair_by_energy(const Orbitals& mine, const Orbitals& theirs) {
  const auto sizes = [](const OrbitalSet& set) { return std::pair(set.occupied, set.virtual_range().size()); };
  if (!std::ranges::equal(mine.spins, theirs.spins, {}, sizes, sizes)) {
    fail(Status::bad_input, "it has another reference, or other numbers of correlated orbitals");
  }
  const bool same_irreps =
      mine.occupied_segments() == theirs.occupied_segments() && mine.virtual_segments() == theirs.virtual_segments();
  const Size occupied = PairLayout(mine.occupied_segments(), {}).occupied();
  const auto in_order = [&](const std::vector<Level>& levels) {
    std::vector<Size> order(levels.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Size n) {
      return std::tuple(n >= occupied, levels[n].spin, same_irreps ? levels[n].irrep : 0, levels[n].energy);
    });
    return order;
  };
  const std::vector<Level> my_levels = levels_of(mine), their_levels = levels_of(theirs);
  const std::vector<Size> my_order = in_order(my_levels), their_order = in_order(their_levels);
  Pairing pairing{my_order, std::vector<int>(my_order.size(), 1)};
  for (std::size_t n = 0; n < my_order.size(); ++n) pairing.partner[my_order[n]] = their_order[n];
  for (std::size_t n = 0; n < my_order.size(); ++n) {
    pairing.my_energy.push_back(my_levels[n].energy);
    pairing.their_energy.push_back(their_levels[pairing.partner[n]].energy);
  }
  return pairing;
}

/// Exchanges the partners of some nearly degenerate orbitals. Attempt 0 changes nothing.
Pairing varied(Pairing pairing, const Orbitals& mine, int attempt) {
  constexpr double degenerate = 0.02;
  const std::vector<Level> levels = levels_of(mine);
  const Size occupied = PairLayout(mine.occupied_segments(), {}).occupied();
  std::mt19937 dice(attempt);
  for (Size n = 1; attempt > 0 && n < std::ssize(levels); ++n) {
    const Level &one = levels[n - 1], &other = levels[n];
    const bool alike = n != occupied && one.spin == other.spin && one.irrep == other.irrep;
    if (!alike || other.energy - one.energy > degenerate || dice() % 2 == 0) continue;
    std::swap(pairing.partner[n - 1], pairing.partner[n]);
    std::swap(pairing.their_energy[n - 1], pairing.their_energy[n]);
  }
  return pairing;
}

/// The guess's amplitudes under this job's coordinates, with virtual orbitals counted from 0.
class PairedAmplitudes {
 public:
  PairedAmplitudes(const SavedState& saved, const Pairing& pairing)
      : layout_(saved.progress.orbitals->occupied_segments(), saved.progress.orbitals->virtual_segments()),
        stored_(saved.file, 0, layout_),
        pairing_(pairing) {}

  std::vector<double> singles() {
    const std::span<const double> theirs = stored_.singles();
    const Size o = layout_.occupied(), v = layout_.virtuals();
    std::vector<double> mine;
    for (Size i = 0; i < o; ++i) {
      for (Size a = o; a < o + v; ++a) {
        mine.push_back(pairing_.sign[i] * pairing_.sign[a] * theirs[pairing_.partner[i] * v + pairing_.partner[a] - o]);
      }
    }
    return mine;
  }

  /// A function of a and b, valid until the next call.
  auto pair(Size i, Size j) {
    const Size o = layout_.occupied();
    const Range all{0, layout_.virtuals()};
    return [theirs = stored_.pair(pairing_.partner[i], pairing_.partner[j], all, all), o,
            partner = pairing_.partner.data() + o, sign = pairing_.sign.data() + o,
            outer = pairing_.sign[i] * pairing_.sign[j]](Size a, Size b) {
      return outer * sign[a] * sign[b] * theirs(partner[a] - o, partner[b] - o);
    };
  }

 private:
  PairLayout layout_;
  StoredVector stored_;
  const Pairing& pairing_;
};

/// From this rank's pairs: the strongest evidence in each row, reduced to what is decisive.
std::vector<SignProduct> collect_parities(PairTransfer& transfer, const Tensor& doubles, PairedAmplitudes& guess) {
  const PairLayout& layout = transfer.layout();
  const Size o = layout.occupied();
  std::vector<SignProduct> parities;
  std::vector<double> records;
  for (const PairTransfer::Batch& batch : transfer.batches()) {
    transfer.gather(doubles, batch, records);
    const PairLayout::Rows& rows = layout.rows(batch.i, batch.js.begin);
    const double* mine = records.data();
    for (Size j = batch.js.begin; j < batch.js.end; ++j) {
      const auto theirs = guess.pair(batch.i, j);
      for (Size a = 0; a < layout.virtuals(); ++a) {
        SignProduct best;
        for (Size b = rows.columns[a].begin; b < rows.columns[a].end; ++b) {
          const double evidence = *mine++ * theirs(a, b);
          const bool trivial = batch.i == j && a == b;
          if (!trivial && std::abs(evidence) > std::abs(best.evidence)) best = {{batch.i, o + a, j, o + b}, evidence};
        }
        if (best.evidence != 0) parities.push_back(best);
      }
    }
    parities = ParitySolver(o + layout.virtuals(), parities).decisive();
  }
  return parities;
}

void find_signs(const World& world, PairTransfer& transfer, const Tensor& doubles, PairedAmplitudes& guess,
                Pairing& pairing) {
  const Size orbitals = std::ssize(pairing.sign);
  std::vector<SignProduct> mine, all;
  world.agree([&] { mine = collect_parities(transfer, doubles, guess); });
  for (int rank = 0; rank < world.size(); ++rank) {
    std::vector<SignProduct> theirs = mine;
    world.broadcast(theirs, rank);
    all.insert(all.end(), theirs.begin(), theirs.end());
    if (std::ssize(all) > 16 * orbitals) all = ParitySolver(orbitals, all).decisive();
  }
  const ParitySolver solver(orbitals, all);
  for (Size n = 0; n < orbitals; ++n) pairing.sign[n] = solver.sign(n);
}

void load(const World& world, Engine& engine, PairTransfer& transfer, PairedAmplitudes& guess, const Amplitudes& into) {
  world.agree([&] {
    if (world.is_root()) engine.write(into.singles, whole(into.singles), guess.singles());
    transfer.scatter(into.doubles, [&](const PairTransfer::Patch& patch) {
      const auto pair = guess.pair(patch.i, patch.j);
      for (Size a = patch.rows.begin; a < patch.rows.end; ++a) {
        for (Size b = patch.columns.begin; b < patch.columns.end; ++b) patch(a, b) = pair(a, b);
      }
    });
  });
  engine.synchronize();
}

Matrix times(const MatrixView& left, const MatrixView& right, Size order) {
  Matrix product(order, order);
  gemm(order, order, order, 1, left, right, 0, view(product));
  return product;
}

/// M (M^T M)^(-1/2)
Matrix nearest_orthogonal(const Matrix& matrix) {
  const Size n = matrix.rows;
  const Matrix square = times(view(matrix).transpose(), view(matrix), n);
  Eigensystem system = diagonalize({matrix_problem(square)}).front();
  const double floor = std::max(1e-15 * system.values.back(), 1e-300);  // Orbitals without amplitudes are dropped.
  for (Size row = 0; row < n; ++row) {
    const double scale = std::pow(std::max(system.values[row], floor), -0.25);
    for (Size column = 0; column < n; ++column) system.vectors(row, column) *= scale;
  }
  return times(view(matrix), view(times(view(system.vectors).transpose(), view(system.vectors), n)), n);
}

/// Turns the guess's orbitals of one side as best it can with the other side fixed: an orthogonal Procrustes problem.
/// `turned` is the root's record of all turns so far.
void turn(const World& world, Engine& engine, const Alignment::Side& side, const Pairing& pairing, Matrix& turned) {
  engine.run(side.overlap, Precision::fp64);
  engine.synchronize();
  if (world.is_root()) {
    const Box box = whole(side.matrix);
    const Size n = box[0].size(), first = box[0].begin;
    Matrix overlap(n, n);
    engine.read(side.matrix, box, overlap.values);
    if (turned.rows > 0) overlap = times(view(overlap), view(turned), n);
    for (Size p = 0; p < n; ++p) {
      for (Size q = 0; q < n; ++q) {
        overlap(p, q) /=
            1 + std::pow((pairing.my_energy[first + p] - pairing.their_energy[first + q]) / mixing_width, 2);
      }
    }
    const Matrix best = nearest_orthogonal(overlap);
    engine.write(side.matrix, box, (turned.rows > 0 ? times(view(best), view(turned).transpose(), n) : best).values);
    turned = best;
  }
  engine.synchronize();
  engine.run(side.turn, Precision::fp64);
}

void align(const World& world, Engine& engine, const Alignment& alignment, const Pairing& pairing) {
  constexpr int most_sweeps = 12;
  Matrix occupied, virtuals;
  double miss = 2;
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    turn(world, engine, alignment.virtuals, pairing, virtuals);
    turn(world, engine, alignment.occupied, pairing, occupied);
    engine.run(alignment.compare, Precision::fp64);
    const double before = std::exchange(miss, 1 - alignment.doubles.value());
    if (miss > 0.995 * before) break;
  }
}

/// Leaves the matched guess in `alignment`, and returns its cosine with the first-order doubles.
double match(const World& world, const LiveAmplitudes& live, const SavedState& saved, const Alignment& alignment,
             Pairing pairing) {
  PairTransfer transfer(world, live.engine, live.spaces);
  PairedAmplitudes guess(saved, pairing);
  live.engine.synchronize();
  find_signs(world, transfer, live.amplitudes.doubles, guess, pairing);
  load(world, live.engine, transfer, guess, alignment.guess);
  align(world, live.engine, alignment, pairing);
  return alignment.doubles.value();
}

void adopt(Engine& engine, const Spaces& spaces, const Alignment& alignment, const Amplitudes& amplitudes) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(spaces);
  const Program eq("adoption");
  eq(amplitudes.doubles(i, a, j, b)) = alignment.guess.doubles(i, a, j, b);
  // The doubles are the same if all occupied orbitals change sign, but the singles are not.
  if (const double cosine = alignment.singles.value(); std::abs(cosine) > 0.3) {
    eq(amplitudes.singles(i, a)) = std::copysign(1.0, cosine) * alignment.guess.singles(i, a);
  }
  engine.run(eq, Precision::fp64);
}

double match_and_adopt(const World& world, const Log& log, const std::filesystem::path& path,
                       const Hamiltonian& hamiltonian, const Orbitals& orbitals, const LiveAmplitudes& live) {
  if (!has_format(world, path, checkpoint_format)) fail(Status::bad_input, "it is missing, damaged or no checkpoint");
  const SavedState saved(world, path);
  if (saved.progress.history.empty()) fail(Status::bad_input, "it holds no CCSD amplitudes");
  const Pairing pairing = pair_by_energy(orbitals, *saved.progress.orbitals);
  if (PairLayout(live.spaces).length() == 0) fail(Status::bad_input, "there are no amplitudes to guess");
  saved.file.verify(0);

  Alignment alignment(hamiltonian, live.amplitudes);
  const Size order = std::max(live.spaces.occupied.size(), live.spaces.virtuals.size());
  alignment.stage.own_bytes = PairTransfer::bytes(live.spaces) + 8 * 10 * order * order;
  live.engine.enter(alignment.stage);
  const auto attempt = [&](const Pairing& start) { return match(world, live, saved, alignment, start); };
  // Degenerate orbitals can lead the matching into a poor local optimum, which another pairing of them avoids.
  double cosine = attempt(pairing), best_cosine = cosine;
  Pairing best = pairing;
  for (int n = 1; n < most_attempts && cosine < good_cosine; ++n) {
    const Pairing other = varied(pairing, orbitals, n);
    if (other.partner == pairing.partner) continue;
    cosine = attempt(other);
    if (cosine > best_cosine) best = other;
    best_cosine = std::max(best_cosine, cosine);
  }
  if (cosine < best_cosine) cosine = attempt(best);
  if (!(cosine >= least_cosine)) {
    fail(Status::bad_input, "its orbitals cannot be matched with this job's (cosine with the MP2 doubles {:.3f})",
         cosine);
  }
  adopt(live.engine, live.spaces, alignment, live.amplitudes);
  log("Guess: amplitudes from {}, with matched orbitals (cosine with the MP2 doubles {:.3f})", path.string(), cosine);
  return saved.progress.mp2_step_norm;
}

}  // namespace

std::optional<double> apply_guess(const World& world, const Log& log, const std::filesystem::path& path,
                                  const Hamiltonian& hamiltonian, const Orbitals& orbitals,
                                  const LiveAmplitudes& live) {
  try {
    return match_and_adopt(world, log, path, hamiltonian, orbitals, live);
  } catch (const Error& error) {
    if (error.status() == Status::stopped) throw;
    log("Guess: cannot use {}: {}. Starting from MP2.", path.string(), error.what());
    return std::nullopt;
  }
}

}  // namespace torcc
