#include "orbitals/loader.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "engine/block_engine.hpp"
#include "engine/eigensolver.hpp"
#include "orbitals/fingerprint.hpp"
#include "orbitals/semicanonical.hpp"
#include "random_integrals.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const Recipe closed{11, 17, {4}};
const Recipe closed_d2h{14, 37, {5}, 8};
const Recipe open_c2v{10, 22, {4, 3}, 4};
const std::vector<Recipe> recipes{
    closed,
    closed_d2h,
    open_c2v,
    {9, 12, {4, 2}},
    {7, 300, {2}},            // More rows than a batch.
    {9, 150, {3}, 4, false},  // Auxiliary functions that already have irreps.
    {6, 150, {2}, 2},         // More auxiliary functions than pairs, or than a tile.
    {4, 2, {2}, 8},           // Irreps with no pairs or no auxiliary functions; fewer rows than ranks.
    {6, 9, {2, 0}, 4},        // No beta electrons.
    {3, 5, {3, 1}, 2},        // No alpha virtuals.
    {1, 1, {1}},              // No virtuals.
};

struct Job {
  BlockEngine engine{world(), Machine{world().size(), world().most_ranks_on_a_node()}};
  Loader loader;
  Job(const Integrals& integrals, const OrbitalSettings& settings) : loader(world(), engine, integrals, settings) {}
  std::vector<std::string> log() { return loader.describe(loader.make_orbitals()); }
};

/// A whole Hamiltonian over the correlated orbitals.
struct Dense {
  Matrix fock;
  std::vector<Matrix> factors;

  [[nodiscard]] double integral(Size p, Size q, Size r, Size s) const {
    double sum = 0;
    for (const Matrix& B : factors) sum += B(p, q) * B(r, s);
    return sum;
  }
  /// A seeded sample of the integrals, where they are too many to list.
  [[nodiscard]] std::vector<double> integrals() const {
    Random random(0);
    const auto any = [&] { return random.below(static_cast<int>(fock.rows)); };
    std::vector<double> values(fock.rows == 0 ? 0 : 20000);
    for (double& value : values) {
      const std::array at{any(), any(), any(), any()};
      value = integral(at[0], at[1], at[2], at[3]);
    }
    return values;
  }
};

Dense by_definition(const RandomIntegrals& integrals, const Orbitals& orbitals) {
  const std::vector<OrbitalPlace> places = orbitals.places();
  const auto transform = [&](const std::function<const Matrix&(int)>& of_spin) {
    Matrix joined(std::ssize(places), std::ssize(places));
    for (int spin = 0; spin < std::ssize(orbitals.spins); ++spin) {
      const Matrix block = rotated(of_spin(spin), orbitals.spins[spin].rotation);
      for (Size p = 0; p < joined.rows; ++p) {
        for (Size q = 0; q < joined.rows; ++q) {
          if (places[p].spin == spin && places[q].spin == spin)
            joined(p, q) = block(places[p].orbital, places[q].orbital);
        }
      }
    }
    return joined;
  };
  Dense dense{transform([&](int spin) -> const Matrix& { return integrals.contents.spins[spin].fock; })};
  for (Size Q = 0; Q < integrals.contents.auxiliary; ++Q) {
    dense.factors.push_back(transform([&](int spin) -> const Matrix& { return integrals.factors[spin][Q]; }));
  }
  return dense;
}

Dense from_engine(Engine& engine, const Hamiltonian& hamiltonian) {
  const Range all = hamiltonian.spaces.all.range();
  Dense dense{Matrix(all.size(), all.size())};
  dense.factors.assign(hamiltonian.spaces.auxiliary.size(), dense.fock);
  engine.read(hamiltonian.fock, {all, all}, dense.fock.values);
  for (Size Q = 0; Q < std::ssize(dense.factors); ++Q) {
    engine.read(hamiltonian.factors, {{Q, Q + 1}, all, all}, dense.factors[Q].values);
  }
  engine.synchronize();
  return dense;
}

void expect_semicanonical(const SpinOrbitals& file, const OrbitalSet& set) {
  const Size count = set.rotation.rows;
  EXPECT_LT(distance(rotated(identity(set.rotation.columns), set.rotation).values, identity(count).values), 1e-12);
  const Matrix fock = rotated(file.fock, set.rotation);
  const auto is_occupied = [&](Size p) { return p < set.occupied_range().end; };
  for (Size p = 0; p < count; ++p) {
    for (Size q = 0; q < count; ++q) {
      if (is_occupied(p) != is_occupied(q)) continue;
      EXPECT_NEAR(fock(p, q), p == q ? set.energies[p] : 0, 1e-12);
      EXPECT_FALSE(p < set.frozen && q >= set.frozen && set.energies[p] > set.energies[q]);
    }
    for (Size u = 0; u < set.rotation.columns; ++u) {
      EXPECT_FALSE(is_occupied(p) != (file.occupation[u] == 1) && set.rotation(p, u) != 0);
    }
  }
  expect_same_on_all_ranks(set.rotation.values);
  expect_same_on_all_ranks(set.energies);
}

void expect_loads(Job& job, const RandomIntegrals& integrals, const Orbitals& orbitals, double tolerance = 1e-11) {
  for (std::size_t spin = 0; spin < orbitals.spins.size(); ++spin) {
    expect_semicanonical(integrals.contents.spins[spin], orbitals.spins[spin]);
  }
  const Hamiltonian hamiltonian = job.loader.load(orbitals);
  const Dense loaded = from_engine(job.engine, hamiltonian);
  const Dense expected = by_definition(integrals, orbitals);
  EXPECT_LT(distance(loaded.fock.values, expected.fock.values), 1e-12);
  EXPECT_LT(distance(loaded.integrals(), expected.integrals()), tolerance);
  std::vector<double> diagonal(expected.fock.rows);
  for (Size p = 0; p < expected.fock.rows; ++p) diagonal[p] = expected.fock(p, p);
  EXPECT_LT(distance(hamiltonian.levels.values(), diagonal), 1e-12);
}

TEST(Loader, GivesTheFilesIntegralsInSemicanonicalOrbitals) {
  unsigned seed = 0;
  for (const Recipe& recipe : recipes) {
    for (const int frozen : {0, std::min(2, recipe.occupied.back())}) {
      SCOPED_TRACE(++seed);
      const RandomIntegrals integrals(recipe, seed);
      Job job(integrals, {.frozen_core = frozen});
      const Orbitals orbitals = job.loader.make_orbitals();
      EXPECT_EQ(orbitals.spins.back().frozen, frozen);
      EXPECT_EQ(orbitals.spins.back().occupied, recipe.occupied.back() - frozen);
      EXPECT_EQ(orbitals.spins.back().rotation.rows, recipe.orbitals);
      expect_loads(job, integrals, orbitals);
    }
  }
}

TEST(Loader, WorksThroughScalapackAndSplitCalls) {
  const ScopedValue order(least_distributed_order(), 1);
  const ScopedValue limit(call_limit(), 24);
  const RandomIntegrals integrals({8, 9, {3, 2}, 2}, 1);
  Job job(integrals, {.frozen_core = 1, .fno_threshold = 1e-5});
  expect_loads(job, integrals, job.loader.make_orbitals());
}

TEST(Loader, ReusesTheOrbitalsItIsGiven) {
  const RandomIntegrals integrals(open_c2v, 1);
  Job job(integrals, {});
  Orbitals stored = job.loader.make_orbitals();
  Matrix& rotation = stored.spins[1].rotation;
  for (Size u = 0; u < rotation.columns; ++u) rotation(1, u) *= -1;
  expect_loads(job, integrals, stored);
}

TEST(Loader, EachRankReadsOnlyItsShare) {
  for (const bool symmetry : {true, false}) {
    const RandomIntegrals integrals(closed_d2h, 1);
    Job job(integrals, {.symmetry = symmetry});
    job.loader.load(job.loader.make_orbitals());
    const Size passes = symmetry ? 1 : 2;
    EXPECT_EQ(integrals.rows_read, passes * share(closed_d2h.auxiliary, world().size(), world().rank()).size());
  }
}

TEST(Loader, AFaultInOneRanksShareReachesAll) {
  for (const bool symmetry : {true, false}) {
    RandomIntegrals integrals(closed_d2h, 1);
    integrals.unreadable_row = closed_d2h.auxiliary - 1;
    EXPECT_THAT([&] { Job(integrals, {.symmetry = symmetry}); }, ThrowsMessage<Error>(HasSubstr("unreadable")));
  }
}

TEST(Symmetry, FindsTheIrrepsOfTheAuxiliaryFunctions) {
  const RandomIntegrals integrals({20, 18, {5}, 4}, 1);
  Job job(integrals, {});
  EXPECT_EQ(job.loader.spaces(job.loader.make_orbitals()).auxiliary.segments(),
            (std::vector<Segment>{{5, 0, 0}, {5, 0, 1}, {4, 0, 2}, {4, 0, 3}}));
}

void expect_no_symmetry(const RandomIntegrals& integrals, const OrbitalSettings& settings, const std::string& reason) {
  Job job(integrals, settings);
  EXPECT_THAT(job.log(), Contains(AllOf(HasSubstr("not used"), HasSubstr(reason))));
  expect_loads(job, integrals, job.loader.make_orbitals());
}

TEST(Symmetry, IsLeftOutWithItsReason) {
  expect_no_symmetry(RandomIntegrals(closed, 1), {}, "no irrep labels");
  expect_no_symmetry(RandomIntegrals(closed_d2h, 1), {.symmetry = false}, "symmetry = off");

  RandomIntegrals mislabelled(open_c2v, 1);
  mislabelled.contents.spins[1].irreps[3] ^= 1;
  expect_no_symmetry(mislabelled, {}, "Fock matrix");
  // Canonical orbitals hide wrong labels from the Fock matrix.
  Matrix& fock = mislabelled.contents.spins[1].fock;
  for (Size p = 0; p < fock.rows; ++p) {
    if (p != 3) fock(p, 3) = fock(3, p) = 0;
  }
  expect_no_symmetry(mislabelled, {}, "two-electron integrals");
}

void add_noise(RandomIntegrals& integrals, double noise) {
  Random random(5);
  for (Matrix& B : integrals.factors[0]) {
    for (Size p = 0; p < B.rows; ++p) {
      for (Size q = 0; q <= p; ++q) B(q, p) = B(p, q) += noise * random();
    }
  }
}

TEST(Symmetry, SurvivesNoiseOnlyWhereItCannotMatter) {
  RandomIntegrals integrals(closed_d2h, 1);
  add_noise(integrals, 1e-8);
  {
    Job job(integrals, {});
    EXPECT_THAT(job.log(), Not(Contains(HasSubstr("not used"))));
    expect_loads(job, integrals, job.loader.make_orbitals(), 1e-7);
  }
  add_noise(integrals, 1e-5);
  expect_no_symmetry(integrals, {}, "two-electron integrals");
}

TEST(FrozenCore, RefusesTheImpossible) {
  RandomIntegrals integrals(open_c2v, 1);
  const auto count = [&](std::optional<int> asked) { return frozen_count(integrals.contents, {asked}); };
  EXPECT_EQ(count(3), 3);
  EXPECT_THAT([&] { count(4); }, ThrowsMessage<Error>(AllOf(HasSubstr("frozen-core = 4"), HasSubstr("3 beta"))));
  EXPECT_THAT([&] { count({}); }, ThrowsMessage<Error>(HasSubstr("core_orbitals")));
  integrals.contents.core_orbitals = 2;
  EXPECT_EQ(count({}), 2);
  integrals.contents.core_orbitals = 9;
  EXPECT_THAT([&] { count({}); }, ThrowsMessage<Error>(HasSubstr("auto (9")));
}

TEST(Description, WarnsOfACorrelatedCoreAndOfASplitLevel) {
  RandomIntegrals integrals({4, 3, {3, 3}}, 1);
  IntegralsHeader& header = integrals.contents;
  header.reference = Reference::rohf;
  header.core_orbitals = 1;
  header.spins[0] = {identity(4), {1, 1, 1, 0}};
  header.spins[0].fock(1, 1) = -7.25;
  const auto log = [&](int frozen) { return outline(header, {frozen}, 1).description; };
  EXPECT_THAT(log(0), AllOf(Contains(HasSubstr("core is correlated")), Contains(HasSubstr("semicanonical"))));
  EXPECT_THAT(log(1), AllOf(Contains(HasSubstr("-7.25000")), Not(Contains(HasSubstr("core is correlated"))),
                            Not(Contains(HasSubstr("degenerate")))));
  EXPECT_THAT(log(2), Contains(HasSubstr("degenerate")));
}

TEST(Orbitals, AreOrderedBySpaceSpinAndIrrepAndNamedByEnergy) {
  const OrbitalSet alpha{identity(5), {-9, -1, -2, 4, 3}, {0, 0, 2, 1, 3}, 1, 2};
  const OrbitalSet beta{identity(5), {-9, 1, 2, 4, 3}, {0, 0, 0, 1, 3}, 1, 0};
  const Orbitals orbitals{{alpha, beta}};
  EXPECT_EQ(orbitals.occupied_segments(), (std::vector<Segment>{{1, 1, 0}, {1, 1, 2}}));
  EXPECT_EQ(orbitals.virtual_segments(),
            (std::vector<Segment>{{1, 1, 1}, {1, 1, 3}, {2, -1, 0}, {1, -1, 1}, {1, -1, 3}}));
  EXPECT_EQ(orbitals.name(0), "3a(0)");
  EXPECT_EQ(orbitals.name(3), "4a(3)");
  EXPECT_EQ(orbitals.name(6), "5b(1)");
  EXPECT_EQ((Orbitals{{{identity(2), {-1, 1}, {0, 0}, 0, 1}}}.name(1)), "2");
}

TEST(Outline, ForeseesTheLoadersSpaces) {
  const RandomIntegrals integrals(open_c2v, 1);
  const OrbitalSettings settings{.frozen_core = 1};
  const Outline foreseen = outline(integrals.contents, settings, world().size());
  EXPECT_EQ(integrals.rows_read, 0);
  Job job(integrals, settings);
  const Spaces spaces = job.loader.spaces(job.loader.make_orbitals());
  EXPECT_EQ(foreseen.spaces.all.segments(), spaces.all.segments());
  EXPECT_GE(foreseen.spaces.auxiliary.size(), spaces.auxiliary.size());
}

TEST(Fingerprint, ChangesWithAllThatDefinesTheAmplitudes) {
  using Change = std::function<void(RandomIntegrals&, OrbitalSettings&)>;
  const auto after = [](const Change& change) {
    RandomIntegrals integrals(open_c2v, 1);
    OrbitalSettings settings;
    change(integrals, settings);
    return Job(integrals, settings).loader.fingerprint();
  };
  const Fingerprint original = after([](auto&, auto&) {});
  EXPECT_EQ(after([](auto& file, auto&) { file.contents.approximation = "another name"; }), original);
  const std::vector<Change> changes{
      [](auto& file, auto&) { file.factors[1].back()(2, 2) += 1e-14; },
      [](auto& file, auto&) { file.contents.spins[1].fock(0, 0) += 1e-14; },
      [](auto& file, auto&) { file.contents.spins[0].occupation[0] ^= 1; },
      [](auto&, auto& settings) { settings.frozen_core = 1; },
      [](auto&, auto& settings) { settings.symmetry = false; },
      [](auto&, auto& settings) { settings.fno_threshold = 1e-5; },
  };
  for (const Change& change : changes) EXPECT_NE(after(change), original);
}

TEST(Fingerprint, OfAnImportIsThatOfItsSource) {
  const auto imported = [](std::uint64_t source, double rounding) {
    RandomIntegrals integrals(closed, 1);
    integrals.contents.source_hash = source;
    integrals.contents.spins[0].fock(0, 0) += rounding;
    add_noise(integrals, rounding);
    return Job(integrals, {}).loader.fingerprint();
  };
  EXPECT_EQ(imported(1, 1e-13), imported(1, 0));
  EXPECT_NE(imported(2, 0), imported(1, 0));
}

TEST(Fingerprint, DoesNotDependOnWhoReadsARow) {
  const RandomIntegrals integrals(closed, 1);
  const Size length = triangle(closed.orbitals);
  std::vector<double> values(closed.auxiliary * length);
  integrals.read_factors(0, {0, closed.auxiliary}, values);
  const auto by_root_alone = [&] {
    FactorHash hash;
    if (world().is_root()) hash.add(0, {0, closed.auxiliary}, values);
    return hash.fingerprint(world(), integrals.contents, no_labels(integrals.contents, "none"), 0, 0);
  };
  const Fingerprint shared = Job(integrals, {}).loader.fingerprint();
  EXPECT_EQ(by_root_alone(), shared);
  std::swap_ranges(values.begin(), values.begin() + length, values.end() - length);
  EXPECT_NE(by_root_alone(), shared);
}

/// MP2 by its definition. The density counts both spins of a closed shell, and a spin orbital twice.
struct SlowMp2 {
  double doubles_energy = 0;
  Matrix density;

  SlowMp2(const Dense& dense, const Spaces& spaces) : density(dense.fock.rows, dense.fock.rows) {
    const Range virtuals = spaces.virtuals.range();
    const double direct = spaces.spin_orbitals ? 1 : 2;
    for (Size pair = 0; pair < virtuals.begin * virtuals.begin; ++pair) {
      const Size i = pair / virtuals.begin;
      const Size j = pair % virtuals.begin;
      const auto T = [&](Size a, Size b) {
        return dense.integral(i, a, j, b) / (dense.fock(i, i) + dense.fock(j, j) - dense.fock(a, a) - dense.fock(b, b));
      };
      for (Size a = virtuals.begin; a < virtuals.end; ++a) {
        for (Size c = virtuals.begin; c < virtuals.end; ++c) {
          const double combined = direct * T(a, c) - T(c, a);
          doubles_energy += direct / 2 * combined * dense.integral(i, a, j, c);
          for (Size b = virtuals.begin; b < virtuals.end; ++b) {
            density(a, b) += combined * (spaces.spin_orbitals ? T(b, c) - T(c, b) : 2 * T(b, c));
          }
        }
      }
    }
  }
};

/// The density's trace over the virtual orbitals of `kept`.
double occupation_of(const Orbitals& kept, const Orbitals& full, const Matrix& density) {
  const std::vector<OrbitalPlace> places = full.places();
  double trace = 0;
  for (const auto [spin, orbital] : kept.places()) {
    Matrix overlaps(1, density.rows);
    for (Size p = 0; p < density.rows; ++p) {
      for (Size u = 0; places[p].spin == spin && u < full.spins[spin].rotation.columns; ++u) {
        overlaps(0, p) += kept.spins[spin].rotation(orbital, u) * full.spins[spin].rotation(places[p].orbital, u);
      }
    }
    trace += rotated(density, overlaps)(0, 0);
  }
  return trace;
}

TEST(NaturalOrbitals, AreTheMostOccupiedAndSemicanonical) {
  for (const Recipe& recipe : {closed, closed_d2h, open_c2v}) {
    const RandomIntegrals integrals(recipe, 3);
    const Outline full = outline(integrals.contents, {.frozen_core = 1}, 1);
    const SlowMp2 slow(by_definition(integrals, full.orbitals), full.spaces);
    std::vector<Size> virtuals(full.spaces.virtuals.size());
    std::iota(virtuals.begin(), virtuals.end(), full.spaces.occupied.size());
    const std::vector<double> occupations = diagonalize({submatrix_problem(slow.density, virtuals)}).front().values;

    for (const Size dropped : {Size{3}, std::ssize(occupations)}) {
      Job job(integrals, {.frozen_core = 1, .fno_threshold = occupations[dropped - 1] * (1 + 1e-8)});
      const Orbitals kept = job.loader.make_orbitals();
      EXPECT_EQ(job.loader.spaces(kept).virtuals.size(), std::ssize(occupations) - dropped);
      EXPECT_NEAR(occupation_of(kept, full.orbitals, slow.density),
                  std::accumulate(occupations.begin() + dropped, occupations.end(), 0.0), 1e-12);
      EXPECT_NEAR(kept.full_mp2->same_spin + kept.full_mp2->opposite_spin, slow.doubles_energy, 1e-12);
      EXPECT_THAT(job.loader.describe(kept), Contains(HasSubstr("virtual orbitals kept")));
      expect_loads(job, integrals, kept);
    }
  }
}

}  // namespace
}  // namespace torcc::test
