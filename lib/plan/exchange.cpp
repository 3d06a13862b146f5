#include "plan/exchange.hpp"

#include <algorithm>
#include <map>

#include "plan/cost.hpp"
#include "topology/team_plan.hpp"

namespace torcc {

ExchangeChoice::ExchangeChoice(const ProductPlan& plan) : plan_(plan), by_receiver_(plan.machine().ranks) {
  // Between rounds the workspace still holds panels.
  if (plan.lockstep() && plan.rounds() == 1) placement_ = plan.lockstep()->grid().placement();
}

void ExchangeChoice::count(int sender, const std::vector<Consignment>& consignments) {
  if (placement_ == nullptr) return;
  std::map<int, Size> sent;
  for (const auto& [parcel, task, receivers] : consignments) {
    const Size size = parcel_size(plan_.form().sectors[parcel.sector], parcel.row, parcel.column);
    for (const int receiver : receivers) {
      if (receiver == sender) continue;
      block_ = std::max(block_, sent[receiver] += size);
      if (placement_->node_of(receiver) == placement_->node_of(sender)) continue;
      by_receiver_[receiver].parcels += 1;
      by_receiver_[receiver].hop_bytes += size * real_bytes * placement_->hops(sender, receiver);
    }
  }
}

std::optional<ResultExchange> ExchangeChoice::result() const {
  const Machine& machine = plan_.machine();
  const Size buffers = 2 * machine.ranks * block_ * real_bytes, room = plan_.workspace().total() * real_bytes;
  if (block_ == 0 || buffers > room) return std::nullopt;
  const auto links = static_cast<int>(placement_->torus().directions().size());
  double pulling = 0;
  for (const auto [parcels, hop_bytes] : by_receiver_) {
    pulling = std::max(pulling, barrier_seconds(machine) +
                                    network_seconds(1.0 * hop_bytes, 1.0 * parcels, machine, std::max(links, 1)));
  }
  const double copying = memory_seconds(static_cast<double>(buffers), machine);
  if (copying >= pulling) return std::nullopt;
  const ResultExchange exchange{placement_->grid().all_dimensions(), block_};
  const TeamPlan& team = placement_->team(exchange.team);
  if (copying + team.choose(Collective::all_to_all, block_ * real_bytes).seconds >= pulling) return std::nullopt;
  if (buffers + team.scratch_bytes(Collective::all_to_all, block_ * real_bytes) > room) return std::nullopt;
  return exchange;
}

}  // namespace torcc
