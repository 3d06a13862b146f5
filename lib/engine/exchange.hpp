#pragma once

#include "engine/delivery.hpp"
#include "engine/teams.hpp"

namespace torcc {

/// Collective. Takes the parcels in the outboxes to their owners by the all-to-all that `routes` names, and adds them.
void deliver_by_exchange(const Context& context, const ProductPlan& plan, const Routes& routes, Teams& teams,
                         Delivery& delivery);

}  // namespace torcc
