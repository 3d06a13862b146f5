#include "comm/team.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "comm/collective_run.hpp"

namespace torcc {

struct Team::State {
  using Way = std::pair<Collective, Algorithm>;

  Placement placement;  ///< Keeps the plan alive.
  const TeamPlan& plan;
  int rank, member;
  MPI_Comm communicator = MPI_COMM_NULL;
  std::optional<Algorithm> insisted = {};
  std::map<Way, Script> scripts = {};
  Sent sent = {};
  std::unique_ptr<CollectiveRun> run = {};

  void start(TeamCall call) {
    TORCC_ASSERT(run == nullptr);
    const bool is_idle = call.block == 0 || (plan.size() == 1 && call.out == nullptr);
    if (is_idle) return;
    call.team = communicator;
    call.members = plan.size();
    call.member = member;
    const Way way{call.collective, insisted.value_or(plan.choose(call.collective, call.block).algorithm)};
    // The library's order of summation may depend on how much it is given, so that must not depend on the caller.
    const Size needed = plan.scratch_bytes(way.first, way.second, call.block);
    TORCC_ASSERT(std::ssize(call.scratch) >= needed);
    call.scratch = call.scratch.first(needed);
    run = way.second == Algorithm::library ? start_library(call) : start_script(call, way);
  }

  std::unique_ptr<CollectiveRun> start_library(const TeamCall& call) {
    const CollectiveCost assumed = plan.options(call.collective, call.block).front();
    sent = {sent.messages + assumed.messages, sent.bytes + assumed.bytes, sent.hop_bytes + assumed.hop_bytes};
    return by_library(call);
  }

  std::unique_ptr<CollectiveRun> start_script(const TeamCall& call, const Way& way) {
    if (!scripts.contains(way)) scripts.emplace(way, plan.script(way.first, way.second, member));
    const Script& script = scripts.at(way);
    for (const Script::Round& round : script.rounds) {
      for (const Script::Transfer& send : round.sends) count(send, {call.block, script.pieces});
    }
    return by_script(call, script);
  }

  void count(const Script::Transfer& send, const BlockCut& cut) {
    Size bytes = 0;
    for (const PiecePlace& part : send.parts) bytes += cut.bytes_of(part.piece).size();
    sent.messages += bytes > 0 ? 1 : 0;
    sent.bytes += bytes;
    sent.hop_bytes += bytes * placement.hops(rank, plan.rank_of(send.peer, rank));
  }
};

Team::Team(const World& world, const Placement& placement, Dimensions dimensions) {
  TORCC_ASSERT(placement.ranks() == world.size());
  const TeamPlan& plan = placement.team(dimensions);
  state_ = std::make_unique<State>(State{placement, plan, world.rank(), plan.index_of(world.rank())});
  world.barrier();  // The split spins while it waits.
  MPI_Comm_split(world.communicator(), plan.rank_of(0, world.rank()), state_->member, &state_->communicator);
}

Team::Team(Team&&) noexcept = default;

Team::~Team() {
  if (state_) MPI_Comm_free(&state_->communicator);
}

const TeamPlan& Team::plan() const { return state_->plan; }
int Team::index() const { return state_->member; }
const Team::Sent& Team::sent() const { return state_->sent; }
void Team::insist_on(std::optional<Algorithm> algorithm) { state_->insisted = algorithm; }

void Team::start_allgather(std::byte* buffer, Size bytes_per_member) {
  start({.collective = Collective::allgather, .in = buffer, .block = bytes_per_member});
}

void Team::start_reduce_scatter(Reals buffer, Size count_per_member, std::span<std::byte> scratch) {
  start({.collective = Collective::reduce_scatter,
         .in = buffer.bytes,
         .block = count_per_member * width(buffer.precision),
         .scratch = scratch,
         .precision = buffer.precision});
}

void Team::start_broadcast(std::byte* buffer, Size bytes) {
  start({.collective = Collective::broadcast, .in = buffer, .block = bytes});
}

void Team::start_scatter(const std::byte* blocks, std::byte* mine, Size bytes_per_member,
                         std::span<std::byte> scratch) {
  start({.collective = Collective::scatter, .out = blocks, .in = mine, .block = bytes_per_member, .scratch = scratch});
}

void Team::start_all_to_all(const std::byte* out, std::byte* in, Size bytes_per_member, std::span<std::byte> scratch) {
  start({.collective = Collective::all_to_all, .out = out, .in = in, .block = bytes_per_member, .scratch = scratch});
}

void Team::start_bit_reversal(const std::byte* out, std::byte* in, Size bytes_per_member,
                              std::span<std::byte> scratch) {
  start({.collective = Collective::bit_reversal, .out = out, .in = in, .block = bytes_per_member, .scratch = scratch});
}

void Team::start(const TeamCall& call) {
  state_->start(call);
  advance();
}

bool Team::advance() {
  if (state_->run && state_->run->advance()) state_->run.reset();
  return state_->run == nullptr;
}

void Team::finish(std::initializer_list<Team*> teams) {
  while (std::ranges::count_if(teams, [](Team* team) { return !team->advance(); }) > 0) std::this_thread::yield();
}

}  // namespace torcc
