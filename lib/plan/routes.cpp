#include "plan/routes.hpp"

#include <algorithm>
#include <numeric>

#include "plan/exchange.hpp"
#include "plan/scramble.hpp"
#include "plan/slices.hpp"

namespace torcc {

std::vector<Consignment> consignments(const ProductPlan& plan, const Distribution& result, int sender) {
  const std::optional<Lockstep>& lockstep = plan.lockstep();
  std::vector<Consignment> all;
  std::vector<Size> filled(plan.rounds());
  for (std::size_t number = 0; number < plan.tasks(sender).size(); ++number) {
    const PanelTask& task = plan.tasks(sender)[number];
    const Sector& sector = plan.form().sectors[task.sector];
    const auto consign = [&](Size row, Size column) {
      std::vector<int> receivers;
      for (const MatrixTerm& term : plan.form().result.terms[0]) {
        const Block block = term.block(sector.rows.group(row), sector.columns.group(column));
        if (!result.shape().is_stored(block)) continue;
        const int owner = result.place(block).owner;
        if ((lockstep || owner != sender) && std::ranges::count(receivers, owner) == 0) receivers.push_back(owner);
      }
      if (receivers.empty()) return;
      all.push_back({{sender, task.sector, row, column, filled[task.round]}, number, std::move(receivers)});
      filled[task.round] += parcel_size(sector, row, column);
    };
    if (!lockstep) {
      for_each_piece(sector, task.brick.rows, task.brick.columns, consign);
      continue;
    }
    const Slices slices(plan.form(), sector, task.brick, Role::result, lockstep->grid().sides().depth);
    for (const Slices::Piece& piece : slices.of(lockstep->grid().place(sender).depth)) consign(piece.row, piece.column);
  }
  return all;
}

std::vector<int> senders_in_turn(const ProductPlan& plan, int rank, int ranks) {
  std::vector<int> senders(ranks);
  std::iota(senders.begin(), senders.end(), 0);
  if (plan.lockstep() && plan.lockstep()->grid().placement() != nullptr) {
    std::ranges::sort(senders, {}, [&](int sender) { return scrambled(Size{rank} * ranks + sender); });
  }
  return senders;
}

Routes::Routes(const ProductPlan& plan, const Distribution& result, int rank, int ranks)
    : outgoing(plan.tasks(rank).size()), incoming(plan.rounds()) {
  ExchangeChoice choice(plan);
  for (const int sender : senders_in_turn(plan, rank, ranks)) {
    const std::vector<Consignment> all = consignments(plan, result, sender);
    choice.count(sender, all);
    for (const auto& [parcel, task, receivers] : all) {
      any = true;
      if (sender == rank) outgoing[task].push_back(parcel);
      if (std::ranges::count(receivers, rank) > 0) incoming[plan.tasks(sender)[task].round].push_back(parcel);
    }
  }
  exchange = choice.result();
  if (exchange) sent = consignments(plan, result, rank);
}

}  // namespace torcc
