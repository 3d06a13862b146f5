#include "store/store.hpp"

#include <algorithm>

namespace torcc {

Reals Location::address() const {
  std::byte* memory = window->address(rank);
  return {memory != nullptr ? memory + offset : nullptr, precision};
}

void Store::enter(const Stage& stage, const StagePlan& plan) {
  intermediates_.clear();
  scratch_.reset();
  outbox_.reset();
  std::erase_if(held_, [&](const auto& entry) { return std::ranges::count(stage.held, entry.first) == 0; });
  for (const Tensor& tensor : stage.held) {
    if (held_.contains(tensor)) continue;
    const Distribution& distribution = distributions_.of(tensor.shape());
    const Size bytes = distribution.largest_part() * width(tensor.precision());
    auto window = std::make_shared<Window>(world_, bytes);
    // MPI does not promise zeros.
    if (world_.ranks_on_node() > 1) std::fill_n(window->address(world_.rank()), bytes, std::byte{});
    held_[tensor] = {std::move(window), &distribution, 0, tensor.precision()};
  }
  scratch_ = std::make_shared<Window>(world_, plan.scratch_bytes());
  outbox_ = std::make_shared<Window>(world_, plan.outbox_bytes());
  Window::synchronize(world_);
}

void Store::place_intermediates(const ProgramPlan& plan, Precision precision) {
  intermediates_.clear();
  for (const auto& [tensor, start] : plan.intermediates) {
    intermediates_[tensor] = {scratch_, &distributions_.of(tensor.shape()), start, precision};
  }
}

const Store::Home& Store::home(const Tensor& tensor) const {
  if (const auto held = held_.find(tensor); held != held_.end()) return held->second;
  const auto intermediate = intermediates_.find(tensor);
  TORCC_ASSERT(intermediate != intermediates_.end());
  return intermediate->second;
}

Location Store::locate(const Tensor& tensor, const Block& stored) const {
  const Home& where = home(tensor);
  const Distribution::Place& place = where.distribution->place(stored);
  return Location{where.window.get(), place.owner, 0, where.precision} + (where.start + place.offset);
}

}  // namespace torcc
