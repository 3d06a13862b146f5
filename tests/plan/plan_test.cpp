#include <gtest/gtest.h>

#include "methods/ccsd.hpp"
#include "plan/estimate.hpp"
#include "plan/stage_plan.hpp"
#include "plan/tiling.hpp"
#include "support/random_spaces.hpp"

namespace torcc::test {
namespace {

constexpr Size plenty = Size{1} << 50;

Stage ccsd_stage(const Spaces& spaces) { return Ccsd(Hamiltonian(spaces), Amplitudes(spaces, "t", "T"), {}).stage(); }

Spaces plain_spaces(Size o, Size v, Size n, int ranks) { return tile_spaces({{o}}, {{v}}, {{n}}, ranks); }

double iteration_flops(const Spaces& spaces) {
  double flops = 0;
  for (const ProgramEstimate& program : estimate(ccsd_stage(spaces), {1, 1, plenty}).programs) {
    if (program.name != "integrals" && program.name != "energy") flops += program.fp64.flops;
  }
  return flops;
}

TEST(Shape, EveryBlockVanishesOrDerivesFromOneThatIsStored) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 10; ++trial) {
    const Shape shape = Amplitudes(random_spaces(random, trial % 2 == 0), "t", "T").doubles.shape();
    std::map<Block, int> images;
    for (const Block& block : all_blocks({shape.space(0), shape.space(1), shape.space(2), shape.space(3)})) {
      if (const auto derivation = shape.derive(block)) ++images[derivation->stored];
    }
    EXPECT_EQ(images.size(), shape.stored_blocks().size());
    for (const Block& block : shape.stored_blocks()) EXPECT_EQ(images[block], shape.multiplicity(block));
  }
}

TEST(Plan, AnyRankCountDoesAllTheWorkOnce) {
  std::mt19937 random(4);
  for (const int ranks : {1, 2, 3, 7, 12, 61, 500}) {
    const Stage stage = ccsd_stage(random_spaces(random, ranks % 2 == 0));
    EXPECT_EQ(estimate(stage, {ranks, 1, plenty}).programs[1].fp64.flops,
              estimate(stage, {1, 1, plenty}).programs[1].fp64.flops);
  }
}

TEST(Plan, CountsThreeRingsAndAPackedLadder) {
  const double o = 48;
  const double v = 240;
  const double n = 900;
  const double rings = 3 * o * o * o * v * v * v;
  const double ladders = o * o * v * v * ((o + v) * (o + v) + o * o) / 4;
  const double through_factors = 3.5 * o * o * v * v * n;
  const double ratio = iteration_flops(plain_spaces(48, 240, 900, 1)) / (2 * (rings + ladders + through_factors));
  EXPECT_GT(ratio, 1);
  EXPECT_LT(ratio, 1.1);
}

TEST(Plan, EightIrrepsSaveMostOfTheirSixtyFourfold) {
  const auto split = [](Size size) {
    std::vector<Segment> segments;
    segments.reserve(8);
    for (int irrep = 0; irrep < 8; ++irrep) segments.push_back({size / 8, 0, irrep});
    return segments;
  };
  EXPECT_GT(iteration_flops(plain_spaces(32, 240, 800, 1)) /
                iteration_flops(tile_spaces(split(32), split(240), split(800), 1)),
            50);
}

TEST(Plan, TheLadderIntegralsAreStoredAsSymmetricMatrices) {
  const Stage stage = ccsd_stage(plain_spaces(6, 400, 1000, 1));
  Distributions distributions(1);
  const KeptPanels kept = StagePlan(stage, {1, 1, plenty}, distributions).kept_panels(0);
  EXPECT_LT(kept.kept_elements, 0.6 * 2 * triangle(400) * triangle(406));
}

TEST(Plan, TrafficAndMemoryOfANodeFallWithTheNodeCount) {
  const auto on = [](int nodes) {
    return estimate(ccsd_stage(plain_spaces(60, 300, 1000, nodes)), {nodes, 1, plenty});
  };
  const StageEstimate few = on(4);
  const StageEstimate many = on(64);
  EXPECT_LT(many.programs[1].fp64.remote_bytes / 64, few.programs[1].fp64.remote_bytes / 4 / 2.5);
  EXPECT_LT(many.floor_bytes, few.floor_bytes / 8);
}

TEST(Plan, LessMemoryStoresLessAndStaysWithinIt) {
  const Stage stage = ccsd_stage(plain_spaces(10, 120, 300, 2));
  const StageEstimate roomy = estimate(stage, {2, 2, plenty});
  const Size bytes = roomy.floor_bytes + (roomy.planned_bytes - roomy.floor_bytes) / 5;
  const StageEstimate tight = estimate(stage, {2, 2, bytes});
  EXPECT_LE(tight.planned_bytes, bytes);
  EXPECT_GT(tight.stored_share, 0);
  EXPECT_LT(tight.stored_share, 1);
  EXPECT_GT(tight.programs[1].fp32.flops, roomy.programs[1].fp32.flops);
  EXPECT_EQ(estimate(stage, {2, 2, bytes, plenty}).stored_share, 1) << "stored integrals need no shared memory";
  EXPECT_FALSE(estimate(stage, {2, 2, roomy.floor_bytes - 1}).fits);
}

}  // namespace
}  // namespace torcc::test
