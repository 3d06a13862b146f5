#include "plan/product_trace.hpp"

#include <algorithm>

#include "plan/exchange.hpp"
#include "plan/last_assembly.hpp"
#include "plan/lockstep_trace.hpp"
#include "plan/routes.hpp"

namespace torcc {
namespace {

/// One rank's steps of a pulled product. The blocks of each arrive while the one before is multiplied.
class PulledSteps {
 public:
  PulledSteps(const ProductPlan& plan, StageTrace::Rank& rank, Timeline timeline)
      : plan_(plan), form_(plan.form()), rank_(rank), timeline_(timeline) {}

  void run(const std::vector<Task>& steps) {
    if (steps.empty()) return;
    request(steps[0], no_task);
    timeline_.add(0);
    for (std::size_t n = 0; n < steps.size(); ++n) {
      if (n + 1 < steps.size()) request(steps[n + 1], steps[n]);
      if (plan_.definition()) trace_assembly(plan_, plan_.key(steps[n].sector, steps[n].brick), rank_, timeline_);
      timeline_.add(2 * form_.sectors[steps[n].sector].multiply_adds(steps[n].brick));
    }
  }

 private:
  void request(const Task& step, const Task& before) {
    const Sector& sector = form_.sectors[step.sector];
    const auto [rows, columns, depth] = step.brick;
    if (!step.shares_panel(Role::left, before)) {
      rank_.pulls.add_panel(form_.left.terms, sector.rows, rows, sector.depth, depth, false);
    }
    if (!plan_.definition() && !step.shares_panel(Role::right, before)) {
      rank_.pulls.add_panel(form_.right.terms, sector.depth, depth, sector.columns, columns, form_.triangular);
    }
  }

  const ProductPlan& plan_;
  const ProductForm& form_;
  StageTrace::Rank& rank_;
  Timeline timeline_;
};

std::vector<Task> steps_of(const ProductPlan& plan, int rank, int round) {
  std::vector<Task> steps;
  for (const PanelTask& task : plan.tasks(rank)) {
    if (task.round != round) continue;
    for (const Brick& brick : plan.steps(task)) steps.push_back({task.sector, brick});
  }
  return steps;
}

/// By round and receiver, in the order in which they are added.
using Parcels = std::vector<std::vector<std::vector<Message>>>;

Parcels parcels_of(const ProductPlan& plan, const Distribution& result, int ranks, ExchangeChoice& choice) {
  Parcels parcels;
  for (int sender = 0; sender < ranks; ++sender) {
    const std::vector<Consignment> all = consignments(plan, result, sender);
    choice.count(sender, all);
    for (const auto& [parcel, task, receivers] : all) {
      if (parcels.empty()) parcels.assign(plan.rounds(), std::vector<std::vector<Message>>(ranks));
      const Size bytes = parcel_size(plan.form().sectors[parcel.sector], parcel.row, parcel.column) * real_bytes;
      for (const int receiver : receivers) {
        if (receiver != sender) parcels[plan.tasks(sender)[task].round][receiver].push_back({sender, receiver, bytes});
      }
    }
  }
  for (int receiver = 0; !parcels.empty() && receiver < ranks; ++receiver) {
    std::vector<int> turns(ranks);
    int turn = 0;
    for (const int sender : senders_in_turn(plan, receiver, ranks)) turns[sender] = turn++;
    for (auto& round : parcels) {
      std::ranges::stable_sort(round[receiver], {}, [&](const Message& parcel) { return turns[parcel.from]; });
    }
  }
  return parcels;
}

/// Each owner pulls its parcels, as many at a time as its buffer holds.
void deliver(const std::vector<std::vector<Message>>& parcels, Size buffer_bytes, std::vector<StageTrace::Rank>& ranks,
             Transfers& transfers) {
  const std::size_t first = transfers.size();
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    Timeline timeline(transfers, ranks, rank, first);
    Size used = 0;
    for (const Message& parcel : parcels[rank]) {
      if (used + parcel.bytes > buffer_bytes) {
        timeline.add(0);
        used = 0;
      }
      used += parcel.bytes;
      ranks[rank].pulls.add_bytes(parcel.from, parcel.bytes);
    }
    timeline.add(0);
  }
}

}  // namespace

void Timeline::add(double flops) {
  if (next_ == transfers_.size()) transfers_.push_back({{{Burst{.one_sided = true}}}});
  LinePhase& phase = transfers_[next_++];
  ranks_[rank_].pulls.move_to(phase.chains[0][0]);
  if (flops == 0) return;
  phase.flops.resize(ranks_.size());
  phase.flops[rank_] = flops;
}

void trace_assembly(const ProductPlan& plan, const PanelKey& key, StageTrace::Rank& rank, Timeline& timeline) {
  if (rank.kept.panels.contains(key) && !rank.assembled.insert(key).second) return;
  const Sector& sector = plan.form().sectors[key.sector];
  const Definition& definition = *plan.definition();
  const auto request = [&](int side, const MatrixTerm& factor, const Axis& depth, const Axis& free) {
    if (rank.known_factors && !rank.known_factors->emplace(side, free.group(0)).second) return;
    rank.pulls.add_panel({{factor}}, depth, depth.groups(), free, single(0), false);
  };
  double flops = 0;
  for (Size column = key.columns.begin; column < key.columns.end; ++column) {
    for (Size row = key.depth.begin; row < key.depth.end; ++row) {
      for (const Block& block :
           source_blocks(plan.form().right, sector.depth.group(row), sector.columns.group(column))) {
        const Definition::Axes axes = definition.axes(block);
        request(0, definition.left(), axes.depth, axes.rows);
        request(1, definition.right(), axes.depth, axes.columns);
        if (rank.known_factors) continue;
        timeline.add(flops);
        flops = 2 * definition.multiply_adds(block);
      }
    }
  }
  timeline.add(flops);
}

Transfers trace_product(const ProductPlan& plan, const Distribution& result, std::vector<StageTrace::Rank>& ranks) {
  const int count = static_cast<int>(ranks.size());
  ExchangeChoice choice(plan);
  const Parcels parcels = parcels_of(plan, result, count, choice);
  std::vector<Pulls*> to_clear;
  for (int rank = 0; rank < count; ++rank) {
    const auto is_due = [&](const PanelKey& key) {
      return ranks[rank].kept.panels.contains(key) && !ranks[rank].assembled.contains(key);
    };
    if (is_last_assembly(plan, rank, is_due)) to_clear.push_back(&ranks[rank].pulls);
  }
  Transfers transfers(1);
  for (int round = 0; round < plan.rounds(); ++round) {
    const std::size_t first = transfers.size();
    if (plan.lockstep()) trace_lockstep(plan, round, ranks, transfers);
    for (int rank = 0; !plan.lockstep() && rank < count; ++rank) {
      PulledSteps(plan, ranks[rank], {transfers, ranks, rank, first}).run(steps_of(plan, rank, round));
    }
    if (parcels.empty()) continue;
    if (const auto exchange = choice.result()) {
      Chain& chain = transfers.emplace_back().chains.emplace_back();
      add_collective(plan.machine().placement->team(exchange->team), 0, Collective::all_to_all,
                     exchange->block * real_bytes, chain);
      continue;
    }
    transfers.back().ends_in_barrier = true;
    deliver(parcels[round], plan.workspace().fetched * real_bytes, ranks, transfers);
    transfers.back().ends_in_barrier = true;
  }
  for (Pulls* pulls : to_clear) pulls->clear_replicas();
  transfers.back().ends_in_barrier = true;
  return transfers;
}

}  // namespace torcc
