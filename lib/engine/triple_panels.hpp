#pragma once

#include "engine/triple_boxes.hpp"

namespace torcc::triple {

/// Makes the panels that cells use, and keeps as many as its buffers hold. Each is assembled in one order, from which
/// the others are copied. One thread at a time may call it.
class PanelCache {
 public:
  PanelCache(Engine& engine, const Form& form, const Buffers& buffers);

  /// The panels stay valid until the next call or, if the buffers prefetch, until the one after.
  std::map<PanelName, Reals> fetch(const std::vector<PanelName>& names);

  /// Spent on defined terms.
  [[nodiscard]] double flops() const { return reader_.flops(); }

 private:
  [[nodiscard]] PanelName assembled_order(PanelName name) const;
  Reals make(const PanelName& name, Size lease);
  void assemble(const PanelName& name, Reals panel);
  void reorder(const PanelName& from_name, Reals from, const PanelName& to_name, Reals to) const;

  const Form& form_;
  BoxReader reader_;
  std::vector<SlotPool<PanelName>> pools_;
  Size now_ = 0, extra_lease_;
};

}  // namespace torcc::triple
