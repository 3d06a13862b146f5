#include "topology/team_plan.hpp"

namespace torcc {

struct TeamPlan::State {
  Placement placement;
  Dimensions dimensions;
  Torus shape;
};

TeamPlan::TeamPlan(const Placement& placement, Dimensions dimensions)
    : state_(new State{placement.without_teams(), dimensions, placement.grid().along(dimensions)}) {}

TeamPlan::~TeamPlan() = default;

const Torus& TeamPlan::shape() const { return state_->shape; }

int TeamPlan::index_of(int rank) const {
  return state_->placement.grid().index_along(state_->dimensions, state_->placement.index_of(rank));
}

int TeamPlan::rank_of(int member, int rank_in_team) const {
  const Placement& placement = state_->placement;
  return placement.rank_at(placement.grid().node_along(state_->dimensions, placement.index_of(rank_in_team), member));
}

}  // namespace torcc
