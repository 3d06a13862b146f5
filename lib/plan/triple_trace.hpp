#pragma once

#include "plan/triple_slots.hpp"

namespace torcc::triple {

/// The operations of some tasks' products.
double product_flops(const Form& form, Range tasks);

/// Follows one rank's caches through the tasks that it computes, with no data.
class CacheTrace {
 public:
  CacheTrace(const Form& form, const Buffers& buffers);
  CacheTrace(const CacheTrace&) = delete;
  CacheTrace& operator=(const CacheTrace&) = delete;

  /// The operations that assemble the integrals of the rank's next tasks.
  double assembly_flops(Range tasks);

 private:
  double panel_flops(const PanelName& name);

  const Form& form_;
  PanelSlots slots_;
  /// By the panel's kind and the elements of its tiles.
  std::map<std::pair<PanelName, Size>, double> known_;
  double flops_ = 0;
};

}  // namespace torcc::triple
