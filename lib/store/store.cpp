#include "store/store.hpp"

#include <algorithm>
#include <set>

namespace torcc {

Reals Location::address() const {
  std::byte* memory = window->address(rank);
  return {memory != nullptr ? memory + offset : nullptr, precision};
}

void Store::enter(const Stage& stage, const StagePlan& plan) {
  intermediates_.clear();
  scratch_.reset();
  std::erase_if(held_, [&](const auto& entry) { return std::ranges::count(stage.held, entry.first) == 0; });
  constexpr Size large_bytes = Size{1} << 20;
  std::vector<Tensor> small;
  for (const Tensor& tensor : std::set(stage.held.begin(), stage.held.end())) {
    if (held_.contains(tensor)) continue;
    bytes_of(tensor) < large_bytes ? small.push_back(tensor) : allocate_together({tensor});
  }
  if (!small.empty()) allocate_together(small);
  outbox_start_ = plan.scratch_bytes();
  if (!stage.programs.empty()) scratch_ = std::make_shared<Window>(world_, outbox_start_ + plan.outbox_bytes());
  Window::synchronize(world_);
}

Size Store::bytes_of(const Tensor& tensor) {
  return distributions_.of(tensor.shape()).largest_part() * width(tensor.precision());
}

void Store::allocate_together(const std::vector<Tensor>& tensors) {
  Size bytes = 0;
  for (const Tensor& tensor : tensors) {
    held_[tensor] = {nullptr, &distributions_.of(tensor.shape()), bytes, tensor.precision()};
    bytes += bytes_of(tensor);
  }
  const auto window = std::make_shared<Window>(world_, bytes);
  window->zero();
  for (const Tensor& tensor : tensors) held_[tensor].window = window;
}

void Store::place_intermediates(const ProgramPlan& plan, Precision precision) {
  intermediates_.clear();
  for (const auto& [tensor, start] : plan.intermediates) {
    intermediates_[tensor] = {scratch_, &distributions_.of(tensor.shape()), start * width(precision), precision};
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
  return Location{where.window.get(), place.owner, where.start, where.precision} + place.offset;
}

}  // namespace torcc
