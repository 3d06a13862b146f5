#include "engine/exchange.hpp"

#include "core/stopwatch.hpp"

namespace torcc {

void deliver_by_exchange(const Context& context, const ProductPlan& plan, const Routes& routes, Teams& teams,
                         Delivery& delivery) {
  const int rank = context.world.rank();
  Team& team = teams.of(*plan.machine().placement, routes.exchange->team);
  const Size block = routes.exchange->block, block_bytes = block * width(context.precision);
  const Reals out(context.workspace.data(), context.precision), in = out + team.size() * block;
  const Reals outbox = context.store.outbox(rank, context.precision).address();
  const auto size_of = [&](const Parcel& parcel) {
    return parcel_size(plan.form().sectors[parcel.sector], parcel.row, parcel.column);
  };
  // Sender and receiver both go through a pair's parcels in the order in which they were made.
  std::vector<Size> filled(team.size());
  const auto next_place = [&](Reals blocks, int peer, Size size) {
    return blocks + (team.plan().index_of(peer) * block + std::exchange(filled[peer], filled[peer] + size));
  };

  std::vector<MoveList> copies;
  for (const auto& [parcel, task, receivers] : routes.sent) {
    for (const int receiver : receivers) {
      if (receiver == rank) continue;
      copies.push_back(
          {Move::contiguous(outbox + parcel.offset, next_place(out, receiver, size_of(parcel)), size_of(parcel))});
    }
  }
  context.apply(copies);
  const Stopwatch waiting;
  team.start_all_to_all(out.bytes, in.bytes, block_bytes, context.workspace.subspan(2 * team.size() * block_bytes));
  Team::finish({&team});
  context.counters.waiting_seconds += waiting.seconds();
  teams.count(team, Collective::all_to_all, block_bytes, "redistributing results", context.counters);

  filled.assign(team.size(), 0);
  delivery.take(routes.incoming[0], [&](const Parcel& parcel) {
    return parcel.rank == rank ? outbox + parcel.offset : next_place(in, parcel.rank, size_of(parcel));
  });
}

}  // namespace torcc
