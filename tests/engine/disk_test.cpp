#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "engine/block_engine.hpp"
#include "engine/problem.hpp"
#include "plan/disk_traffic.hpp"
#include "plan/estimate.hpp"
#include "store/direct_file.hpp"
#include "store/scratch.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

constexpr Size plenty = Size{1} << 30;

/// With no memory to speak of, the plan is at its floor, where every tensor is on disk.
Machine with_disk(Size bytes = 0, bool stores_panels = true) {
  Machine machine{world().size(), world().most_ranks_on_a_node(), bytes};
  machine.disk = Disk{".", plenty};
  machine.rates.disk_read_bytes_per_second = stores_panels ? 1e15 : 1;
  return machine;
}

/// Blocks large enough to be read as whole pages, and enough of them for several batches.
Problem large_problem() { return Problem({Space({{12}}, 6), Space({{60}}, 25), Space({{70}}, 40), false}); }

/// Makes the last rank's files seem full beyond a size.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    if (world().rank() == world().size() - 1) setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit before_{};
  void (*handler_)(int);
};

auto fails_with(Status status, const char* words) {
  return testing::Throws<Error>(testing::AllOf(testing::Property(&Error::status, status),
                                               testing::Property(&Error::what, testing::HasSubstr(words))));
}

class OnDisk : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, OnDisk, testing::Values(1, 2));

TEST_P(OnDisk, MatchesTheDenseTwinAndThePlan) {
  Problem problem(GetParam(), GetParam() < 2);
  problem.dense.run(problem.eq);
  const Size floor = estimate(problem.stage, with_disk()).floor_bytes;
  const Size half = (floor + estimate(problem.stage, with_disk(plenty)).planned_bytes) / 2;
  problem.expect_the_twin_and_the_plan(with_disk(floor));
  problem.expect_the_twin_and_the_plan(with_disk(half, false));
}

TEST_P(OnDisk, LongSumsOutsideTheStageAndDotsMatchTheDenseTwin) {
  Problem problem(GetParam(), false);
  const Letters x(problem.hamiltonian.spaces);
  const Tensor& R = problem.residual.doubles;
  Sum sum = 0.5 * R(x.i, x.a, x.j, x.b);
  for (int n = 1; n < 9; ++n) {
    const Tensor& vector = problem.stage.held.emplace_back("v", R.shape());
    problem.dense.randomize(vector, problem.random);
    sum = sum + n * vector(x.i, x.a, x.j, x.b);
  }
  const Scalar dot("dot");
  const Program eq("sums");
  eq(R(x.i, x.a, x.j, x.b)) = sum;
  eq(dot) = R(x.i, x.a, x.j, x.b) * problem.amplitudes.doubles(x.i, x.b, x.j, x.a);
  problem.stage.programs.clear();

  BlockEngine engine(world(), with_disk());
  problem.load(engine);
  problem.dense.run(eq);
  const double expected = std::exchange(dot.value(), NAN);
  engine.run(eq, Precision::fp64);
  EXPECT_LT(problem.error(engine), 1e-14);
  EXPECT_NEAR(dot.value(), expected, 1e-10);
  const Element largest = engine.largest(R, 1).at(0);
  EXPECT_NEAR(std::abs(largest.value),
              std::abs(std::ranges::max(problem.dense.values(R), {}, [](double value) { return std::abs(value); })),
              1e-13);
}

TEST(Disk, LargeBlocksGiveTheResultOfMemoryWithThePlannedTraffic) {
  Problem problem = large_problem();
  const Tensor& R = problem.residual.doubles;
  problem.solve({world().size(), world().most_ranks_on_a_node(), plenty});
  Distributions distributions(world().size());
  const StagePlan plan(problem.stage, with_disk(), distributions);
  for (const Tensor& tensor : problem.stage.held) EXPECT_TRUE(plan.on_disk(tensor)) << tensor.name();
  EXPECT_EQ(plan.scratch_bytes(), 0);
  EXPECT_GT(plan.kept_panels(0).disk_bytes, 0);

  BlockEngine engine(world(), with_disk());
  problem.load(engine);
  engine.run(problem.eq, Precision::fp64);
  const Traffic before = engine.profile().traffic();
  engine.run(problem.eq, Precision::fp64);
  const Traffic counted = engine.profile().traffic().add(before, -1);
  EXPECT_LT(problem.dense.difference_from(engine, R), 1e-13);
  Traffic planned;
  for (const Traffic& line : disk_traffic(plan, plan.programs()[0], Precision::fp64)) planned.add(line);
  EXPECT_NEAR(counted.disk_read_bytes / planned.disk_read_bytes, 1, 0.2);
  EXPECT_NEAR(counted.disk_written_bytes / planned.disk_written_bytes, 1, 0.2);
}

TEST(Disk, MoreMemoryIsUsedAndSavesTraffic) {
  const Problem problem = large_problem();
  Distributions distributions(world().size());
  const Size floor = StagePlan(problem.stage, with_disk(), distributions).floor_bytes();
  double last = INFINITY;
  for (const Size bytes : {floor, floor + (4 << 20) / world().size(), plenty}) {
    const StagePlan plan(problem.stage, with_disk(bytes, false), distributions);
    EXPECT_LE(plan.fixed_bytes() + plan.kept_panels(0).bytes, bytes);
    Traffic total;
    for (const Traffic& line : disk_traffic(plan, plan.programs()[0], Precision::fp64)) total.add(line);
    EXPECT_LT(total.disk_read_bytes, std::exchange(last, total.disk_read_bytes));
  }
  EXPECT_EQ(last, 0);
}

TEST(Disk, TensorsKeepTheirValuesWhenStagesMoveThem) {
  Problem problem(1, false);
  const Tensor& T = problem.amplitudes.doubles;
  const Stage roomy{"roomy", {T}};
  const Stage crowded{.name = "crowded", .held = {T}, .own_bytes = plenty};
  BlockEngine engine(world(), with_disk(plenty));
  engine.enter(roomy);
  problem.dense.copy_to(engine, T);
  for (const Stage* stage : {&crowded, &roomy}) {
    engine.enter(*stage);
    const double before = engine.profile().traffic().disk_read_bytes;
    EXPECT_LT(problem.dense.difference_from(engine, T), 1e-15);
    EXPECT_EQ(engine.profile().traffic().disk_read_bytes > before, stage == &crowded);
  }
}

TEST(Disk, AFullDiskOnOneRankIsAnErrorOfAll) {
  Problem problem = large_problem();
  {
    BlockEngine engine(world(), with_disk());
    const FullDisk full(4096);
    EXPECT_THAT([&] { engine.reserve_disk(1 << 20); }, fails_with(Status::does_not_fit, "needs 1.00 MiB of disk"));
    EXPECT_THAT([&] { engine.enter(problem.stage); }, fails_with(Status::failed, "is full"));
  }
  BlockEngine engine(world(), with_disk());
  problem.load(engine);
  const FullDisk full(4096);
  EXPECT_THAT([&] { engine.run(problem.eq, Precision::fp64); }, fails_with(Status::failed, "is full"));
}

TEST(Disk, FilesHaveNoNamesAndTakeAnyBytes) {
  const std::string folder = "disk-test-" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  const DirectFile file(folder);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
  std::filesystem::remove(folder);

  std::vector<std::byte> twin(600'000);
  file.resize(round_up(std::ssize(twin), 4096));
  std::mt19937 random(1);
  for (int trial = 1; trial <= 40; ++trial) {
    const std::size_t start = random() % twin.size();
    const auto part = std::span(twin).subspan(start, random() % (twin.size() - start) >> (trial % 10));
    for (std::byte& byte : part) byte = static_cast<std::byte>(random());
    write_direct(file.descriptor(), start, part);
  }
  std::vector<std::byte> read(twin.size() - 7);
  read_direct(file.descriptor(), 7, read);
  EXPECT_TRUE(std::ranges::equal(read, std::span(twin).subspan(7)));
  EXPECT_THROW(read_direct(file.descriptor(), 8192, read), std::system_error) << "a short read is no success";
}

TEST(Disk, AScratchFolderIsInspected) {
  EXPECT_GT(inspect_scratch(".").free_bytes, 0);
  EXPECT_TRUE(inspect_scratch("/dev/shm").is_memory);
  EXPECT_THAT([] { inspect_scratch("no/such/folder"); }, fails_with(Status::bad_input, "no/such/folder"));
}

}  // namespace
}  // namespace torcc::test
