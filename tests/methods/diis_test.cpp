#include "methods/diis.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <valarray>

#include "engine/block_engine.hpp"
#include "support/dense.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;
using Vector = std::valarray<double>;

TEST(Diis, WeighsOrthogonalStepsByTheirInverseSquares) {
  EXPECT_THAT(diis_weights({{4}, {0, 2}, {0, 0, 1}}), Pointwise(DoubleNear(1e-14), {1. / 7, 2. / 7, 4. / 7}));
}

TEST(Diis, SurvivesSingularSystems) {
  // The steps 4, 2 and 1 along one line: the newer two cancel exactly, and the oldest adds nothing.
  EXPECT_THAT(diis_weights({{16}, {8, 4}, {4, 2, 1}}), Pointwise(DoubleNear(1e-14), {0., -1., 2.}));
  EXPECT_THAT(diis_weights({{1}, {1, 1}}), testing::ElementsAre(0, 1));
  EXPECT_THAT(diis_weights({{0}, {0, 0}}), testing::ElementsAre(0, 1));
}

/// DIIS as textbooks have it, with whole vectors.
struct PlainDiis {
  std::size_t size;
  std::deque<Vector> reached, steps;

  Vector advance(const Vector& amplitudes, const Vector& step) {
    reached.emplace_back(amplitudes + step);
    steps.push_back(step);
    if (steps.size() > size) {
      reached.pop_front();
      steps.pop_front();
    }
    std::vector<std::vector<double>> overlaps(steps.size());
    for (std::size_t m = 0; m < steps.size(); ++m) {
      for (std::size_t n = 0; n <= m; ++n) overlaps[m].push_back((steps[m] * steps[n]).sum());
    }
    const std::vector<double> weights = diis_weights(overlaps);
    Vector best(step.size());
    for (std::size_t n = 0; n < steps.size(); ++n) best += weights[n] * reached[n];
    return best;
  }
};

Vector joined(std::vector<double> singles, const std::vector<double>& doubles) {
  singles.insert(singles.end(), doubles.begin(), doubles.end());
  return {singles.data(), singles.size()};
}

// The steps fall far below what fp32 could resolve of the amplitudes themselves.
TEST(Diis, StoredDifferencesLoseNothingAsTheStepsShrink) {
  std::mt19937 random(5);
  for (const auto& [size, precision] : {std::pair(1, Precision::fp64), std::pair(2, Precision::fp32),
                                        std::pair(3, Precision::fp64), std::pair(5, Precision::fp32)}) {
    const Spaces spaces({{{3}}, 2}, {{{5}}, 2}, {{{1}}, 1}, false);
    const Amplitudes amplitudes(spaces, "t", "T"), step(spaces, "r", "R");
    Diis diis(spaces, size, precision);
    Stage stage{"test", diis.tensors()};
    stage.held.insert(stage.held.end(), {amplitudes.singles, amplitudes.doubles, step.singles, step.doubles});
    BlockEngine engine(world(), {});
    engine.enter(stage);
    Dense dense;
    const auto draw = [&](const Amplitudes& into, double scale) {
      for (const Tensor& tensor : {into.singles, into.doubles}) {
        dense.randomize(tensor, random, scale);
        dense.copy_to(engine, tensor);
      }
      return joined(dense.values(into.singles), dense.values(into.doubles));
    };
    const auto read = [&](const Tensor& tensor) {
      std::vector<double> values(volume(whole(tensor)));
      engine.read(tensor, whole(tensor), values);
      engine.synchronize();
      return values;
    };

    PlainDiis plain{static_cast<std::size_t>(size)};
    Vector present = draw(amplitudes, 1);
    for (int iteration = 1; iteration <= 14; ++iteration) {
      const double scale = std::pow(0.2, iteration);
      const Vector expected = plain.advance(present, draw(step, scale));
      diis.advance(engine, amplitudes, step);
      present = joined(read(amplitudes.singles), read(amplitudes.doubles));
      const double allowed = 1e-14 + (precision == Precision::fp32 ? 1e-5 * scale : 0);
      EXPECT_LT(std::abs(present - expected).max(), allowed) << "size " << size << ", iteration " << iteration;
    }
  }
}

}  // namespace
}  // namespace torcc::test
