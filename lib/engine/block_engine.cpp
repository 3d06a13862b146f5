#include "engine/block_engine.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "engine/access.hpp"
#include "engine/blockwise.hpp"
#include "engine/product.hpp"
#include "engine/thread_product.hpp"

namespace torcc {

struct BlockEngine::State {
  World world;
  Machine machine;
  std::function<bool()> should_stop;
  Store store{world, machine.disk};
  std::unique_ptr<Processor> processor = make_processor(machine, store);

  Teams teams{world};

  std::optional<StagePlan> plan;
  std::map<const ProductPlan*, Routes> routes;
  KeptOperands kept;
  Replicas replicas;
  Gathered gathered;
  Buffer workspace;

  Counters counters;
  Profile profile;  ///< This rank's.

  /// What has gone to and from the disk between programs.
  void book_boxes() {
    if (!machine.disk) return;
    profile.record("loading, checkpoints and (T)", "", 0, {}, {store.disk().take_traffic()}).runs = 1;
  }

  void run(const Context& context, const Line& line, const ProductPlan* product) {
    if (const auto* sum = std::get_if<SumLine>(&line.operation)) return run_sum(context, *sum, line.accumulates);
    if (const auto* dot = std::get_if<DotLine>(&line.operation)) return run_dot(context, *dot, line.accumulates);
    TORCC_ASSERT(product != nullptr);
    if (product->threads) return run_product_as_tasks(context, line, *product, kept);
    const Distribution& result = store.distribution(line.written()->tensor);
    run_product(context, line, *product,
                routes.try_emplace(product, *product, result, world.rank(), world.size()).first->second, kept, teams);
  }
};

BlockEngine::BlockEngine(const World& world, const Machine& machine, std::function<bool()> should_stop)
    : state_(new State{world, machine, std::move(should_stop)}) {
  // All ranks must make the same plan, so each has only what the poorest has.
  Machine& agreed = state_->machine;
  agreed.bytes_per_rank = world.min(agreed.bytes_per_rank);
  agreed.device_bytes = world.min(agreed.device_bytes);
  if (agreed.disk) agreed.disk->bytes_per_rank = world.min(agreed.disk->bytes_per_rank);
  // The plan must expect gets wherever there are any, even if the nodes are unequal.
  agreed.ranks = world.size();
  agreed.ranks_per_node = world.most_ranks_on_a_node();
  state_->store.distributions() = Distributions(agreed);
}

BlockEngine::~BlockEngine() = default;

void BlockEngine::enter(const Stage& stage) {
  State& state = *state_;
  state.processor->leave(stage);
  state.kept = {};
  state.replicas = {};
  state.gathered = {};
  state.workspace = {};
  state.routes.clear();
  const StagePlan& plan = state.plan.emplace(stage, state.machine, state.store.distributions());
  state.store.enter(stage, plan);
  if (has_tasks(state.machine)) place_near_threads(state.store, stage, state.machine.threads);
  state.gathered = Gathered(state.world, state.machine, state.store, stage.gathered);
  state.replicas = Replicas(plan.replicated(), plan.replica_bytes());
  state.workspace = Buffer(plan.workspace_bytes());
  state.processor->enter(state.workspace);
  state.kept = KeptOperands(plan.kept_panels(state.world.rank()), *state.processor, state.store);
}

void BlockEngine::run(const Program& program, Precision precision) {
  State& state = *state_;
  const auto found = std::ranges::find(state.plan->programs(), program, &ProgramPlan::program);
  const ProgramPlan* plan = found != state.plan->programs().end() ? &*found : nullptr;
  state.book_boxes();
  if (plan != nullptr) state.store.place_intermediates(*plan, precision);
  const Context context{state.world,    state.store,
                        state.replicas, *state.processor,
                        precision,      {state.workspace.data(), static_cast<std::size_t>(state.workspace.bytes())},
                        state.counters, program.interruptible() ? state.should_stop : nullptr};
  for (std::size_t number = 0; number < program.lines().size(); ++number) {
    const Line& line = program.lines()[number];
    const Counters before = state.counters;
    const Stopwatch stopwatch;
    state.processor->begin(program, number);
    state.run(context, line, plan != nullptr && plan->products[number] ? &*plan->products[number] : nullptr);
    state.counters.device_bytes += state.processor->end();
    if (state.machine.disk) state.counters.add(state.store.disk().take_traffic());
    if (const auto written = line.written()) state.replicas.mark_stale(written->tensor);
    const std::string text = plan != nullptr ? line.text() : "";
    LineProfile& entry = state.profile.record(program.name(), text, stopwatch.seconds(), before, state.counters);
    entry.runs += plan != nullptr || number == 0 ? 1 : 0;
  }
}

void BlockEngine::read(const Tensor& tensor, const Box& box, std::span<double> values) {
  state_->processor->show(tensor);
  read_box(state_->store, tensor, box, values, state_->gathered);
}

void BlockEngine::write(const Tensor& tensor, const Box& box, std::span<const double> values) {
  state_->processor->surrender(tensor);
  write_box(state_->store, tensor, box, values);
}

void BlockEngine::synchronize() {
  state_->store.synchronize();
  state_->replicas.mark_all_stale();
  state_->processor->refresh();
}

std::vector<Element> BlockEngine::largest(const Tensor& tensor, int count) {
  state_->processor->show(tensor);
  return largest_elements(state_->world, state_->store, tensor, count);
}

double BlockEngine::flops() { return state_->world.sum(state_->counters.flops); }

void BlockEngine::reserve_disk(Size bytes) {
  if (state_->machine.disk) state_->store.disk().reserve(bytes);
}

Profile BlockEngine::profile() const {
  state_->book_boxes();
  Profile profile = state_->profile.over_ranks(state_->world, state_->counters.waiting_seconds);
  profile.collectives = state_->teams.uses();
  return profile;
}

}  // namespace torcc
