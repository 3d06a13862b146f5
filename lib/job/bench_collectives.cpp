#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "comm/team.hpp"
#include "core/buffer.hpp"
#include "core/stopwatch.hpp"
#include "core/units.hpp"
#include "job/bench.hpp"
#include "topology/checker.hpp"

namespace torcc {
namespace {

constexpr Size most_buffer_bytes = Size{256} << 20;
/// The checker plays every piece of every member.
constexpr int most_members_checked = 512;

class Timer {
 public:
  Timer(const World& world, const Log& log, const Placement& placement, Dimensions dimensions, Size bytes_per_rank)
      : world_(world), log_(log), team_(world, placement, dimensions), bytes_per_rank_(bytes_per_rank) {}

  void time(Collective collective, std::vector<TimedCollective>& timings) {
    if (collective == Collective::bit_reversal && !std::has_single_bit<unsigned>(team_.size())) return;
    log_heading(collective);
    for (const Size block : {Size{64}, Size{4} << 10, Size{128} << 10, Size{4} << 20}) {
      const Size buffer = block * team_.size(), scratch = plan_.scratch_bytes(collective, block);
      if (block > 64 && (buffer > most_buffer_bytes || 2 * buffer + scratch > bytes_per_rank_)) break;
      const Buffer memory(2 * buffer + scratch);
      std::memset(memory.data(), 0, memory.bytes());
      const Size first = std::ssize(timings);
      std::vector<Team::Sent> sent;
      for (const CollectiveCost& choice : plan_.options(collective, block)) {
        team_.insist_on(choice.algorithm);
        sent.push_back(run_once(collective, block, memory));
        timings.push_back({plan_.shape().text(), collective, choice.algorithm, block,
                           best_seconds(collective, block, memory), choice.seconds,
                           choice.algorithm == plan_.choose(collective, block).algorithm});
      }
      log_rows(std::span(timings).subspan(first), sent);
    }
  }

 private:
  /// It also makes the connections, so it is not timed. Returns what a rank sent on average.
  Team::Sent run_once(Collective collective, Size block, const Buffer& memory) {
    const Team::Sent before = team_.sent();
    start(collective, block, memory);
    Team::finish({&team_});
    const auto mean = [&](double Team::Sent::*count) {
      return world_.sum(team_.sent().*count - before.*count) / world_.size();
    };
    return {mean(&Team::Sent::messages), mean(&Team::Sent::bytes), mean(&Team::Sent::hop_bytes)};
  }

  /// Of the slowest rank.
  double best_seconds(Collective collective, Size block, const Buffer& memory) {
    constexpr int most_runs = 10;
    constexpr double enough_seconds = 0.02;
    double best = HUGE_VAL, spent = 0;
    for (int run = 0; run < 2 || (run < most_runs && spent < enough_seconds); ++run) {
      world_.barrier();
      const Stopwatch watch;
      start(collective, block, memory);
      Team::finish({&team_});
      const double seconds = world_.max(watch.seconds());
      best = std::min(best, seconds);
      spent += seconds;
    }
    return best;
  }

  void start(Collective collective, Size block, const Buffer& memory) {
    std::byte *out = memory.data(), *in = out + block * team_.size();
    const std::span scratch(in + block * team_.size(), out + memory.bytes());
    switch (collective) {
      case Collective::broadcast:
        return team_.start_broadcast(in, block);
      case Collective::scatter:
        return team_.start_scatter(out, in, block, scratch);
      case Collective::allgather:
        return team_.start_allgather(in, block);
      case Collective::reduce_scatter:
        return team_.start_reduce_scatter({in, Precision::fp64}, block / 8, scratch);
      case Collective::all_to_all:
        return team_.start_all_to_all(out, in, block, scratch);
      case Collective::bit_reversal:
        return team_.start_bit_reversal(out, in, block, scratch);
    }
  }

  void log_heading(Collective collective) const {
    log_("\n{} in teams of {}", name_of(collective), plan_.shape().text());
    for (const CollectiveCost& choice : plan_.options(collective, 0)) {
      if (choice.algorithm != Algorithm::library && world_.is_root()) log_schedule(collective, choice.algorithm);
    }
    log_("  {:>10}  {:<16}{:>9} {:>10} {:>10} {:>13} {:>13}", "block", "algorithm", "messages", "bytes", "hop-bytes",
         "measured/us", "predicted/us");
  }

  void log_schedule(Collective collective, Algorithm algorithm) const {
    const Schedule schedule = make_schedule(collective, algorithm, plan_.shape());
    const bool checks = team_.size() <= most_members_checked;
    TORCC_ASSERT(!checks || !fault_in(schedule));
    const double steps = static_cast<double>(schedule.steps.size()) / schedule.pieces;
    const bool has_bound = !schedule.wormhole && algorithm != Algorithm::links_then_node;
    log_("  Schedule {}: rounds {}{}{}", name_of(algorithm), merged(schedule).steps.size(),
         has_bound ? fmt::format(", steps {:.4g}, lower bound {:.4g}", steps, lower_bound(collective, plan_.shape()))
                   : "",
         checks ? "; checked" : "");
  }

  void log_rows(std::span<const TimedCollective> rows, const std::vector<Team::Sent>& sent) const {
    const double least = std::ranges::min(rows, {}, &TimedCollective::seconds).seconds;
    for (Size n = 0; n < std::ssize(rows); ++n) {
      const TimedCollective& row = rows[n];
      log_("  {:>10}  {:<16}{:9.3g} {:>10} {:>10} {:13.1f} {:13.1f}{}{}", n == 0 ? format_bytes(row.block_bytes) : "",
           name_of(row.algorithm), sent[n].messages, format_bytes(sent[n].bytes), format_bytes(sent[n].hop_bytes),
           1e6 * row.seconds, 1e6 * row.predicted_seconds, row.seconds == least ? "  fastest" : "",
           row.chosen ? "  chosen" : "");
    }
  }

  const World& world_;
  const Log& log_;
  Team team_;
  const TeamPlan& plan_ = team_.plan();
  Size bytes_per_rank_;
};

}  // namespace

std::vector<TimedCollective> time_collectives(const World& world, const Log& log, const Placement& placement,
                                              Size bytes_per_rank) {
  if (world.size() == 1) fail(Status::bad_input, "--collectives needs several ranks; start it with mpiexec -n N");
  log("Collectives on {}", placement.description());
  std::vector<TimedCollective> timings;
  for (Dimensions dimensions = 1; dimensions <= placement.grid().all_dimensions(); dimensions = 2 * dimensions + 1) {
    Timer timer(world, log, placement, dimensions, bytes_per_rank);
    for (const Collective collective : all_collectives) timer.time(collective, timings);
  }
  return timings;
}

}  // namespace torcc
