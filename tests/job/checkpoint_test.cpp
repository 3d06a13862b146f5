#include "job/checkpoint.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <random>

#include "core/stopwatch.hpp"
#include "engine/block_engine.hpp"
#include "job/deadline.hpp"
#include "job/parity.hpp"
#include "job/save_schedule.hpp"
#include "support/world.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;
using test::world;

class InFolder : public testing::Test {
 protected:
  InFolder() {
    std::string name = fs::temp_directory_path() / fmt::format("torcc-checkpoint-{}", getpid());
    if (world().is_root()) fs::create_directory(name);
    world().broadcast(name);
    path = fs::path(name) / "x.h5";
  }
  ~InFolder() override {
    world().barrier();
    if (world().is_root()) fs::remove_all(path.parent_path());
  }

  fs::path path;
};

/// Amplitudes and two DIIS entries in an engine, on tiles of at most `tile`.
struct Solver {
  Solver(const std::vector<Segment>& occupied, const std::vector<Segment>& virtuals, Size tile)
      : live{engine, Spaces({occupied, tile}, {virtuals, tile}, {{{1}}, 1}, occupied[0].spin != 0),
             Amplitudes(live.spaces, "t", "T")} {
    for (int n = 0; n < 2; ++n) live.diis.push_back({{live.spaces, "x", "X"}, {live.spaces, "s", "S"}});
    engine.enter({"test", tensors()});
  }

  [[nodiscard]] std::vector<Tensor> tensors() const {
    std::vector<Tensor> all{live.amplitudes.singles, live.amplitudes.doubles};
    for (const auto& [link, step] : live.diis) {
      all.insert(all.end(), {link.singles, link.doubles, step.singles, step.doubles});
    }
    return all;
  }

  /// Values of the tensors' symmetry that differ from tensor to tensor.
  void fill() {
    double seed = 0;
    for (const Tensor& tensor : tensors()) {
      const Size o = live.spaces.occupied.size(), v = live.spaces.virtuals.size();
      const auto any = [seed = ++seed](Size i, Size a, Size j, Size b) {
        return std::sin(seed + (i + 1) * (a + 1.3) + 0.7 * (j + 2) * (b + 1) * (i + 3));
      };
      std::vector<double> values(volume(whole(tensor)));
      for (Size n = 0; n < std::ssize(values); ++n) {
        const Size i = n / v / o / v, a = n / v / o % v, j = n / v % o, b = n % v;
        values[n] = any(i, a, j, b) + any(j, b, i, a);
        if (live.spaces.spin_orbitals && tensor.shape().order() == 4) values[n] -= any(i, b, j, a) + any(j, a, i, b);
      }
      if (world().is_root()) engine.write(tensor, whole(tensor), values);
    }
    engine.synchronize();
  }

  std::vector<double> read(const Tensor& tensor) {
    std::vector<double> values(volume(whole(tensor)));
    engine.read(tensor, whole(tensor), values);
    return values;
  }

  std::vector<checkpoint::Checksum> save(const fs::path& path) {
    const checkpoint::Contents contents{
        "test", {1, 2}, {{"a/b", {{2}, {3, 4}}}}, vector_names(2), PairLayout(live.spaces).offsets()};
    return checkpoint::write(
        world(), path, contents, [&](const auto& put) { put_vectors(world(), live, put); }, [] {});
  }

  BlockEngine engine{world(), {world().size(), world().most_ranks_on_a_node()}};
  LiveAmplitudes live;
};

using CheckpointFile = InFolder;

TEST_F(CheckpointFile, RestoresEveryElementOnOtherTiles) {
  std::mt19937 dice(3);
  const auto segments = [&](bool spins, int irreps, int most) {
    std::vector<Segment> found;
    for (const int spin : spins ? std::vector{1, -1} : std::vector{0}) {
      for (int irrep = 0; irrep < irreps; ++irrep) {
        found.push_back({static_cast<Size>(dice() % most) + (found.empty() ? 1 : 0), spin, irrep});
      }
    }
    return found;
  };
  for (int trial = 0; trial < 12; ++trial) {
    const int irreps = 1 << trial % 3;
    const auto occupied = segments(trial % 2 != 0, irreps, 4), virtuals = segments(trial % 2 != 0, irreps, 6);
    Solver before(occupied, virtuals, 2 + dice() % 4), after(occupied, virtuals, 2 + dice() % 4);
    before.fill();
    before.save(path);
    get_vectors(world(), checkpoint::Reader(world(), path), after.live);
    for (std::size_t n = 0; n < before.tensors().size(); ++n) {
      const std::vector<double> saved = before.read(before.tensors()[n]), restored = after.read(after.tensors()[n]);
      double error = 0;
      for (std::size_t m = 0; m < saved.size(); ++m) error = std::max(error, std::abs(saved[m] - restored[m]));
      EXPECT_LT(error, n < 2 ? 1e-14 : 1e-6) << "trial " << trial << ", tensor " << n;
    }
    before.engine.synchronize();
  }
}

TEST_F(CheckpointFile, HoldsEachDiisEntryLessThePresentAmplitudes) {
  Solver solver({{2}}, {{3}}, 2);
  solver.fill();
  solver.save(path);
  const checkpoint::Reader file(world(), path);
  const PairLayout layout(solver.live.spaces);
  StoredVector oldest(file, 1, layout);
  const std::span<const double> offset = oldest.singles();
  const std::vector<double> to_next = solver.read(solver.live.diis[0].link.singles);
  const std::vector<double> to_present = solver.read(solver.live.diis[1].link.singles);
  for (std::size_t n = 0; n < offset.size(); ++n) EXPECT_NEAR(offset[n], to_next[n] + to_present[n], 1e-6);
}

TEST(PairLayout, HoldsOnlyWhatSymmetryLeavesFree) {
  EXPECT_EQ(PairLayout({{3}}, {{5}}).length(), 3 * 5 + 6 * 25);
  const Size same_spin = 3 * 10 + 1 * 15, opposite_spin = 3 * 2 * 5 * 6;
  EXPECT_EQ(PairLayout({{3, 1}, {2, -1}}, {{5, 1}, {6, -1}}).length(), 5 * 11 + same_spin + opposite_spin);
  EXPECT_EQ(PairLayout({{1, 0, 0}, {1, 0, 1}}, {{2, 0, 0}, {3, 0, 1}}).length(), 2 * 5 + 2 * (4 + 9) + 2 * 6);
}

TEST_F(CheckpointFile, AnyDamageIsAnErrorOrChangesNothing) {
  Solver solver({{2}}, {{3}}, 2);
  solver.fill();
  const std::vector<checkpoint::Checksum> sums = solver.save(path);
  const auto size = static_cast<Size>(fs::file_size(path));
  const auto flip = [&](Size place) {
    world().barrier();
    if (!world().is_root()) return;
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(place).get();
    file.seekp(place).put(static_cast<char>(byte ^ (1 << place % 8)));
  };
  int noticed = 0;
  const Size stride = world().size() == 1 ? 1 : 401;
  for (Size place = 0; place < size; place += stride) {
    flip(place);
    try {
      const checkpoint::Reader file(world(), path);
      for (int vector = 0; vector < std::ssize(sums); ++vector) file.verify(vector);
      EXPECT_EQ(file.contents().tables.at("a/b").values, (std::vector{3.0, 4.0})) << place;
      EXPECT_EQ(file.checksum(4), sums[4]) << place;
    } catch (const Error&) {
      ++noticed;
    }
    flip(place);
  }
  EXPECT_GT(noticed * stride, 24 * PairLayout(solver.live.spaces).length());  // The vectors' bytes, at least.
}

TEST_F(CheckpointFile, OneThatTheSystemCannotReadIsNotDamaged) {
  Checkpoint checkpoint(world(), Log(), path, [] {});
  if (world().is_root()) fs::create_directories(path / "inside");  // Not even the superuser can read a folder.
  world().barrier();
  try {
    checkpoint.open({1, 2});
    ADD_FAILURE() << "the job would start afresh";
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::failed) << error.what();
  }
  EXPECT_TRUE(fs::exists(path / "inside"));
}

/// Only the root runs these, as in a job.
class OwnerFile : public InFolder {
 protected:
  void SetUp() override {
    if (!world().is_root()) GTEST_SKIP();
  }
  [[nodiscard]] Owner claim(const std::function<void()>& while_waiting = [] {}) const {
    return {path, Log(), while_waiting, {.heartbeat = 0.02, .silence = 0.3}};
  }
  void write(const std::string& host, int beats) const {
    std::ofstream(Owner::file_for(path)) << "host " << host << "\npid 1\nstarted 1\nnamespace x\nheartbeat " << beats;
  }
};

TEST_F(OwnerFile, BeatsWhileHeldAndGoesAfterwards) {
  const auto text = [&] { return (std::ostringstream() << std::ifstream(Owner::file_for(path)).rdbuf()).str(); };
  {
    const Owner owner = claim();
    for (const Stopwatch watch; text().ends_with("heartbeat 0\n");) ASSERT_LT(watch.seconds(), 10);
    EXPECT_TRUE(owner.holds());
  }
  EXPECT_FALSE(fs::exists(Owner::file_for(path)));
}

TEST_F(OwnerFile, AHeartbeatOnAnotherHostRefuses) {
  write("elsewhere", 1);
  fs::last_write_time(Owner::file_for(path), fs::file_time_type::clock::now() + std::chrono::hours(1));
  EXPECT_THROW((void)claim([&] { write("elsewhere", 2); }), CheckpointInUse);
}

TEST_F(OwnerFile, SilenceOnAnotherHostIsWaitedOutOnlyOnce) {
  write("elsewhere", 1);
  const Stopwatch watch;
  EXPECT_TRUE(claim().holds());
  EXPECT_GT(watch.seconds(), 0.25);
  write("elsewhere", 1);
  fs::last_write_time(Owner::file_for(path), fs::file_time_type::clock::now() - std::chrono::minutes(2));
  EXPECT_TRUE(claim([] { ADD_FAILURE() << "it waited"; }).holds());
}

TEST_F(OwnerFile, AnEmptyFileBlocksNobody) {
  std::ofstream(Owner::file_for(path)).close();
  EXPECT_TRUE(claim().holds());
}

TEST_F(OwnerFile, ASuspendedOwnerLeavesItsSuccessorAlone) {
  {
    const Owner owner = claim();
    fs::remove(Owner::file_for(path));
    write("successor", 1);
    EXPECT_FALSE(owner.holds());
  }
  EXPECT_TRUE(fs::exists(Owner::file_for(path)));
}

TEST(SaveSchedule, KeepsUnderTwoPercentButSavesEveryHalfHour) {
  for (const double cost : {0.5, 5.0, 200.0}) {
    SaveSchedule schedule(std::nullopt);
    const auto bytes = static_cast<Size>(cost / 2e-9);
    double now = 0, last = 0, spent = 0, longest = 0;
    while (now < 20000) {
      now += 10;
      if (!schedule.is_due(now, 10, bytes, bytes / 8)) continue;
      longest = std::max(longest, now - last);
      last = now += cost;
      spent += cost;
      schedule.record(now, cost, bytes, true);
    }
    EXPECT_LE(longest, std::min(1800.0, 80 * cost + 10));
    EXPECT_GT(spent, 0.01 * now);
    EXPECT_EQ(spent < 0.02 * now, cost < 36);
  }
}

TEST(SaveSchedule, KeepsTimeForAFirstSaveThatDoesNotShrinkAsTheEndNears) {
  constexpr Size gigabyte = 1'000'000'000;
  SaveSchedule schedule(std::nullopt);
  schedule.suppose(1e-6);
  EXPECT_EQ(schedule.reserve(gigabyte, 100), 50) << "a supposed cost must leave time to work";
  EXPECT_EQ(schedule.reserve(gigabyte, 40), 50);
  EXPECT_LT(schedule.reserve(1000, 40), 1);
  schedule.record(70, 60, gigabyte, true);
  EXPECT_NEAR(schedule.reserve(gigabyte, 30), 90, 1e-6);
}

TEST(ParitySolver, TrustsTheStrongerEvidence) {
  const ParitySolver solver(4, {{{0, 1, 2, 2}, 0.1}, {{0, 3, 2, 2}, -0.5}, {{1, 1, 1, 3}, 0.4}, {{2, 2, 3, 3}, -9}});
  EXPECT_EQ(solver.decisive().size(), 2U);
  EXPECT_EQ(solver.sign(0) * solver.sign(3), -1);
  EXPECT_EQ(solver.sign(1) * solver.sign(3), 1);
}

TEST(SlurmTime, IsReadInEachOfItsForms) {
  EXPECT_EQ(parse_slurm_time("0:59\n"), 59);
  EXPECT_EQ(parse_slurm_time("1:02:03"), 3723);
  EXPECT_EQ(parse_slurm_time("2-00:00:01"), 172801);
  for (const char* none : {"UNLIMITED", "NOT_SET", "INVALID"}) EXPECT_FALSE(parse_slurm_time(none));
}

}  // namespace
}  // namespace torcc
