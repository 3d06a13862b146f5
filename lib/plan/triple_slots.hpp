#pragma once

#include <functional>

#include "plan/slot_table.hpp"
#include "plan/triple_memory.hpp"

namespace torcc::triple {

/// Decides which panels a rank keeps and which it makes, with no data. Each panel is assembled in one order, from
/// which the others are copied.
class PanelSlots {
 public:
  struct Placed {
    PanelName name;
    Size slot = 0;  ///< In the pool of its operand.
  };
  /// Fills a panel's slot: from the same panel in another order or, if there is none, by assembling it.
  using Fill = std::function<void(const Placed& panel, const std::optional<Placed>& source)>;

  PanelSlots(const Form& form, const Buffers& buffers, Fill fill);

  /// The slots of the panels, which hold them until the next call or, if the buffers prefetch, until the one after.
  std::map<PanelName, Size> fetch(const std::vector<PanelName>& names);

 private:
  Size make(const PanelName& name, Size lease);

  const Form& form_;
  Fill fill_;
  std::vector<SlotTable<PanelName>> tables_;
  Size now_ = 0, extra_lease_;
};

/// Cuts tasks into the ranges that ranks claim one after another: long ones at first, so that a rank's tasks share
/// their panels, and short ones towards the end.
std::vector<Range> claimable_ranges(const std::vector<Range>& tasks, int ranks);

}  // namespace torcc::triple
