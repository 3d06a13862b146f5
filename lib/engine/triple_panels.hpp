#pragma once

#include "engine/triple_boxes.hpp"
#include "plan/triple_slots.hpp"

namespace torcc::triple {

/// Makes the panels that cells use, and keeps as many as its buffers hold. One thread at a time may call it.
class PanelCache {
 public:
  PanelCache(Engine& engine, const Form& form, const Buffers& buffers);
  PanelCache(const PanelCache&) = delete;
  PanelCache& operator=(const PanelCache&) = delete;

  /// The panels stay valid until the next call or, if the buffers prefetch, until the one after.
  std::map<PanelName, Reals> fetch(const std::vector<PanelName>& names);

  /// Spent on defined terms.
  [[nodiscard]] double flops() const { return reader_.flops(); }

 private:
  void fill(const PanelSlots::Placed& panel, const std::optional<PanelSlots::Placed>& source);
  void assemble(const PanelName& name, Reals panel);
  void reorder(const PanelName& from_name, Reals from, const PanelName& to_name, Reals to) const;

  const Form& form_;
  BoxReader reader_;
  PanelSlots slots_;
  std::vector<SlotMemory> pools_;
};

}  // namespace torcc::triple
