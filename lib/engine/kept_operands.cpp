#include "engine/kept_operands.hpp"

#include <algorithm>

#include "plan/disk_layout.hpp"

namespace torcc {

KeptOperands::KeptOperands(KeptPanels plan, Processor& processor, const Store& store)
    : plan_(std::move(plan)),
      processor_(&processor),
      memory_(processor.kept_memory(plan_.bytes, buffer_)),
      in_transit_(plan_.transit_bytes) {
  if (plan_.transit_bytes == 0) return;
  disk_ = &store.disk();
  rank_ = store.rank();
  file_ = disk_->make_file(plan_.disk_bytes);
}

bool KeptOperands::is_due(const PanelKey& key, Precision wanted) {
  const std::scoped_lock lock(*filling_);
  return plan_.serving(key, wanted) != nullptr && !filled_.contains(key);
}

bool KeptOperands::claim(const PanelKey& key) {
  const std::scoped_lock lock(*filling_);
  return filled_.insert(key).second;
}

Panel KeptOperands::get(const PanelKey& key, const Panel& spare, Assembler& assembler) {
  const KeptPanel* kept = plan_.serving(key, spare.data().precision);
  if (kept == nullptr) {
    assembler.fill(spare);
    return spare;
  }
  const bool is_new = claim(key);
  if (kept->on_disk) return use_from_disk(key, is_new, spare, assembler);
  return use(kept->keeping, memory_ + kept->offset, is_new, spare, assembler);
}

Panel KeptOperands::use(Keeping keeping, std::byte* memory, bool is_new, const Panel& spare, Assembler& assembler) {
  const Precision wanted = spare.data().precision;
  const Panel kept = spare.at({memory, keeping == Keeping::fp64 ? Precision::fp64 : Precision::fp32});
  if (keeping != Keeping::split) {
    TORCC_ASSERT(kept.data().precision == wanted);
    if (is_new) assembler.fill(kept);
    return kept;
  }

  auto* values = spare.data().as<double>();
  auto* high = kept.data().as<float>();
  float* low = high + kept.size();
  if (is_new) {
    assembler.fill(spare.at(values));
    processor_->split(values, high, low, kept.size());
  } else if (wanted == Precision::fp64) {
    processor_->join(high, low, values, kept.size());
  }
  return wanted == Precision::fp32 ? kept : spare;
}

/// The panel ends in `spare`, so that the next can be read while it is multiplied.
Panel KeptOperands::use_from_disk(const PanelKey& key, bool is_new, const Panel& spare, Assembler& assembler) {
  const KeptPanel& kept = plan_.panels.at(key);
  const Precision wanted = spare.data().precision;
  if (!is_new && requested_ != std::pair(key, wanted)) start_reading(key, wanted);
  disk_->wait(transfers_);
  requested_.reset();
  const Panel found = use(kept.keeping, in_transit_.data(), is_new, spare, assembler);
  if (found.data().bytes != spare.data().bytes) {
    processor_->apply(std::array{MoveList{Move::contiguous(found.data(), spare.data(), spare.size())}});
  }
  if (is_new) {
    disk_->start_write({file_.get(), rank_, kept.offset}, {in_transit_.data(), std::size_t(whole_pages(kept.bytes()))},
                       transfers_);
  } else {
    read_ahead_of(key, wanted);
  }
  return spare;
}

void KeptOperands::start_reading(const PanelKey& key, Precision wanted) {
  const KeptPanel& kept = plan_.panels.at(key);
  disk_->wait(transfers_);
  const std::span into(in_transit_.data(), whole_pages(kept.elements * width(wanted)));
  disk_->start_read({file_.get(), rank_, kept.offset}, into, transfers_);
  requested_ = {key, wanted};
}

void KeptOperands::read_ahead_of(const PanelKey& key, Precision wanted) {
  const std::vector<PanelKey>& order = plan_.disk_order;
  auto place = std::find(order.begin() + turn_, order.end(), key);
  if (place == order.end()) place = std::ranges::find(order, key);
  turn_ = ++place - order.begin();
  if (place == order.end() || plan_.serving(*place, wanted) == nullptr || !filled_.contains(*place)) return;
  start_reading(*place, wanted);
}

}  // namespace torcc
