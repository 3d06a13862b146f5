#include "store/store.hpp"

#include <algorithm>
#include <set>

#include "plan/disk_layout.hpp"

namespace torcc {

Reals Location::address() const {
  std::byte* memory = window != nullptr ? window->address(rank) : nullptr;
  return {memory != nullptr ? memory + offset : nullptr, precision};
}

Store::Store(const World& world, const std::optional<Disk>& disk)
    : world_(world),
      distributions_(world.size()),
      disk_(disk ? std::make_unique<DiskStore>(world, disk->folder) : nullptr) {}

void Store::enter(const Stage& stage, const StagePlan& plan) {
  synchronize();
  intermediates_.clear();
  scratch_.reset();
  scratch_file_.reset();
  staging_ = {};
  std::erase_if(held_, [&](const auto& entry) { return std::ranges::count(stage.held, entry.first) == 0; });
  const std::set<Tensor> held(stage.held.begin(), stage.held.end());
  for (const bool to_disk : {true, false}) {
    for (const Tensor& tensor : held) {
      if (held_.contains(tensor) && plan.on_disk(tensor) == to_disk && is_on_disk(tensor) != to_disk) relocate(tensor);
    }
  }
  std::vector<Tensor> for_memory;
  for (const Tensor& tensor : held) {
    if (held_.contains(tensor)) continue;
    plan.on_disk(tensor) ? void(held_.emplace(tensor, in_file(tensor))) : for_memory.push_back(tensor);
  }
  allocate(for_memory);
  outbox_start_ = plan.scratch_bytes();
  if (!stage.programs.empty()) scratch_ = std::make_shared<Window>(world_, outbox_start_ + plan.outbox_bytes());
  if (plan.scratch_file_bytes() > 0) scratch_file_ = disk_->make_file(plan.scratch_file_bytes());
  staging_ = Buffer(plan.staging_bytes());
  synchronize();
}

Size Store::bytes_of(const Tensor& tensor) {
  return distributions_.of(tensor.shape()).largest_part() * width(tensor.precision());
}

Store::Home Store::in_file(const Tensor& tensor) {
  const Distribution& distribution = distributions_.of(tensor.shape());
  return {nullptr, &distribution, 0, tensor.precision(),
          disk_->make_file(file_bytes(distribution, tensor.precision(), world_.size()))};
}

void Store::allocate(const std::vector<Tensor>& tensors) {
  constexpr Size large_bytes = Size{1} << 20;
  std::vector<Tensor> small;
  for (const Tensor& tensor : tensors) {
    bytes_of(tensor) < large_bytes ? small.push_back(tensor) : allocate_together({tensor});
  }
  if (!small.empty()) allocate_together(small);
}

void Store::allocate_together(const std::vector<Tensor>& tensors) {
  Size bytes = 0;
  for (const Tensor& tensor : tensors) {
    held_[tensor] = {nullptr, &distributions_.of(tensor.shape()), bytes, tensor.precision()};
    bytes += bytes_of(tensor);
  }
  const auto window = std::make_shared<Window>(world_, bytes);
  for (const Tensor& tensor : tensors) held_[tensor].window = window;
}

/// From memory to the disk, or back.
void Store::relocate(const Tensor& tensor) {
  const Home old = held_[tensor];
  const bool to_disk = old.file == nullptr;
  to_disk ? void(held_[tensor] = in_file(tensor)) : allocate_together({tensor});
  const Home& memory = to_disk ? old : held_[tensor];
  const Home& file = to_disk ? held_[tensor] : old;
  DiskStore::Transfers transfers;
  for (const auto& place : old.distribution->owned_by(world_.rank())) {
    const std::span block(locate(memory, place).address().bytes,
                          tensor.shape().volume(place.block) * width(old.precision));
    const FilePlace there = locate(file, place).in_file();
    to_disk ? disk_->start_write(there, block, transfers) : disk_->start_read(there, block, transfers);
  }
  disk_->wait(transfers);
}

void Store::place_intermediates(const ProgramPlan& plan, Precision precision) {
  intermediates_.clear();
  for (const auto& [tensor, spot] : plan.spots(precision)) {
    intermediates_[tensor] = {spot.on_disk ? nullptr : scratch_, &distributions_.of(tensor.shape()), spot.offset,
                              precision, spot.on_disk ? scratch_file_ : nullptr};
  }
}

const Store::Home& Store::home(const Tensor& tensor) const {
  if (const auto held = held_.find(tensor); held != held_.end()) return held->second;
  const auto intermediate = intermediates_.find(tensor);
  TORCC_ASSERT(intermediate != intermediates_.end());
  return intermediate->second;
}

Location Store::locate(const Home& home, const Distribution::Place& place) {
  const Size offset =
      home.file ? file_offset(*home.distribution, place, home.precision) : place.offset * width(home.precision);
  return {home.window.get(), place.owner, home.start + offset, home.precision, home.file.get()};
}

Location Store::locate(const Tensor& tensor, const Block& stored) const {
  const Home& where = home(tensor);
  return locate(where, where.distribution->place(stored));
}

void Store::put(const Location& location, std::span<const std::byte> from) const {
  if (location.file != nullptr) return disk_->write(location.in_file(), from);
  location.window->put(location.rank, location.offset, from);
}

bool Store::synchronize(bool flag) const {
  if (disk_) disk_->wait_for_writes();
  flag = Window::synchronize(world_, flag);
  if (disk_) disk_->require_written();
  return flag;
}

std::span<std::byte> Store::staging() const {
  disk_->wait_for_writes();
  return {staging_.data(), static_cast<std::size_t>(staging_.bytes())};
}

}  // namespace torcc
