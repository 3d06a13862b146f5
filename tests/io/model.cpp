#include "model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "kernel/cholesky.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

/// A symmetric matrix that transforms as `irrep`.
Matrix random_factor(const std::vector<int>& irreps, int irrep, std::mt19937& random) {
  Matrix factor(std::ssize(irreps), std::ssize(irreps));
  for (Size p = 0; p < factor.rows; ++p) {
    for (Size q = 0; q <= p; ++q) {
      if ((irreps[p] ^ irreps[q]) != irrep) continue;
      factor(p, q) = factor(q, p) = std::uniform_real_distribution(-0.25, 0.25)(random);
    }
  }
  return factor;
}

/// The h that cancels the two-electron part of each Fock element that Brillouin's condition names.
Matrix stationary_h(const Model& bare, int spin) {
  Matrix h(bare.n, bare.n);
  for (Size p = 0; p < bare.n; ++p) {
    for (Size q = 0; q < bare.n; ++q) {
      const auto differs = [&](int s) { return bare.occupation[s][p] != bare.occupation[s][q]; };
      const double alpha_weight = bare.sets() == 2 ? 1 - spin : 0.5 + 0.5 * (differs(0) - differs(1));
      h(p, q) = (p == q ? bare.levels[p] : 0) - std::lerp(bare.fock(1, p, q), bare.fock(0, p, q), alpha_weight);
    }
  }
  return h;
}

void expect_factors(const Integrals& integrals, const Model& model, double tolerance) {
  const IntegralsHeader& header = integrals.header();
  std::vector<Matrix> factors(header.spins.size(), Matrix(header.auxiliary, triangle(model.n)));
  for (int spin = 0; spin < std::ssize(factors); ++spin) {
    integrals.read_factors(spin, {0, header.auxiliary}, factors[spin].values);
  }
  double worst = 0;
  for (int bra = 0; bra < std::ssize(factors); ++bra) {
    for (int ket = 0; ket <= bra; ++ket) {
      model.for_quartets([&](Size p, Size q, Size r, Size s) {
        if (q > p || s > r) return;
        double error = model.integral(bra, ket, p, q, r, s);
        for (Size Q = 0; Q < header.auxiliary; ++Q) {
          error -= factors[bra](Q, packed(p, q)) * factors[ket](Q, packed(r, s));
        }
        if (!(std::abs(error) <= worst)) worst = std::abs(error);
      });
    }
  }
  EXPECT_LT(worst, tolerance);
}

struct Folder {
  std::string path = (std::filesystem::temp_directory_path() / "torcc-io é XXXXXX").string();
  bool mine = world().is_root();
  Folder() {
    if (mine) TORCC_ASSERT(mkdtemp(path.data()) != nullptr);
    world().broadcast(path);
  }
  ~Folder() {
    if (mine) std::filesystem::remove_all(path);
  }
};

}  // namespace

Model::Model(Reference reference, Size n, Size alpha, Size beta, unsigned seed)
    : reference(reference), n(n), electrons{alpha, beta}, h{Matrix(n, n), Matrix(n, n)} {
  std::mt19937 random(seed);
  std::vector<Size> rank(n);
  std::iota(rank.begin(), rank.end(), 0);
  std::ranges::shuffle(rank, random);
  for (Size p = 0; p < n; ++p) {
    irreps.push_back(static_cast<int>(p % 8));
    for (const int spin : {0, 1}) occupation[spin].push_back(rank[p] < electrons[spin] ? 1 : 0);
    levels.push_back(2 + 0.1 * rank[p] - 2 * (occupation[0][p] + occupation[1][p]));
  }
  for (int Q = 0; Q < 16; ++Q) {
    factors[0].push_back(random_factor(irreps, Q % 8, random));
    factors[1].push_back(sets() == 2 ? random_factor(irreps, Q % 8, random) : factors[0].back());
  }
  h = {stationary_h(*this, 0), stationary_h(*this, 1)};
}

double Model::integral(int bra, int ket, Size p, Size q, Size r, Size s) const {
  double sum = 0;
  for (Size Q = 0; Q < std::ssize(factors[0]); ++Q) sum += factors[bra][Q](p, q) * factors[ket][Q](r, s);
  return sum;
}

double Model::fock(int spin, Size p, Size q) const {
  double sum = h[spin](p, q);
  for (Size i = 0; i < n; ++i) {
    for (const int other : {0, 1}) sum += occupation[other][i] * integral(spin, other, p, q, i, i);
    sum -= occupation[spin][i] * integral(spin, spin, p, i, i, q);
  }
  return sum;
}

double Model::energy() const {
  double sum = constant;
  for (const int spin : {0, 1}) {
    for (Size i = 0; i < n; ++i) sum += occupation[spin][i] * (h[spin](i, i) + fock(spin, i, i)) / 2;
  }
  return sum;
}

void Model::for_quartets(const std::function<void(Size, Size, Size, Size)>& visit) const {
  for (Size x = 0; x < n * n * n * n; ++x) visit(x / (n * n * n), x / (n * n) % n, x / n % n, x % n);
}

void expect_matches(const Integrals& integrals, const Model& model, double tolerance) {
  const IntegralsHeader& header = integrals.header();
  ASSERT_EQ(header.reference, model.reference);
  ASSERT_EQ(header.orbitals, model.n);
  EXPECT_NEAR(header.reference_energy, model.energy(), tolerance);
  for (int spin = 0; spin < std::ssize(header.spins); ++spin) {
    ASSERT_EQ(header.spins[spin].occupation, model.occupation[spin]);
    for (Size pq = 0; pq < model.n * model.n; ++pq) {
      ASSERT_NEAR(header.spins[spin].fock.values[pq], model.fock(spin, pq / model.n, pq % model.n), tolerance);
    }
  }
  expect_factors(integrals, model, tolerance);
}

std::filesystem::path make_file(const std::string& name,
                                const std::function<void(const std::filesystem::path&)>& write) {
  static const Folder folder;
  std::filesystem::path path = std::filesystem::path(folder.path) / name;
  world().barrier();
  world().agree([&] {
    if (!world().is_root()) return;
    std::filesystem::remove(path);
    write(path);
  });
  return path;
}

std::string refusal(const std::filesystem::path& path, const std::string& occupation, std::optional<Size> memory,
                    Status status) {
  try {
    inspect_integrals(world(), *open_integrals(world(), path, occupation, memory), Log());
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    return error.what();
  }
  return "accepted";
}

}  // namespace torcc::test
