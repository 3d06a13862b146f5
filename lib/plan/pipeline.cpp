#include "plan/pipeline.hpp"

#include <algorithm>
#include <cmath>

#include "plan/cost.hpp"
#include "plan/move_cost.hpp"
#include "topology/placement.hpp"

namespace torcc {
namespace {

/// What a matrix's team has for passing a panel round.
struct Links {
  double members = 1, nodes = 1, diameter = 0;
  int count = 0;
};

Links links_of(const ProcessGrid& grid, Role role, const Machine& machine) {
  Links links{1.0 * grid.sides().across(role)};
  const Placement* placement = grid.placement();
  if (placement == nullptr) return {links.members, machine.has_nodes() ? links.members : 1, links.members - 1, 1};
  for (int dimension = 0; dimension < placement->grid().dimensions(); ++dimension) {
    if ((grid.team(role) >> dimension & 1U) == 0 || placement->within_node(dimension)) continue;
    const int side = placement->grid().side(dimension);
    links.nodes *= side;
    links.diameter += std::floor(side / 2.0);
    links.count += side > 2 ? 2 : 1;
  }
  return links;
}

/// The cost model's view of one sector on one grid.
class PipelineModel {
 public:
  PipelineModel(const ProductForm& form, const Sector& sector, const ProcessGrid& grid, const Machine& machine,
                Precision precision)
      : form_(form),
        grid_(grid),
        machine_(machine),
        precision_(precision),
        parities_(static_cast<double>(sector.parities.size())) {
    const auto share_of = [](const Axis& axis, int side) { return ceil_div(axis.groups().end, side); };
    const auto mean = [](const Axis& axis) { return 1.0 * axis.size(axis.groups()) / axis.groups().end; };
    groups = {share_of(sector.rows, grid.sides().rows), share_of(sector.columns, grid.sides().columns),
              share_of(sector.depth, grid.sides().depth)};
    group_size_ = {mean(sector.rows), mean(sector.columns), mean(sector.depth)};
    largest_group_ = {1.0 * sector.rows.largest_group(), 1.0 * sector.columns.largest_group(),
                      1.0 * sector.depth.largest_group()};
    const Brick all = sector.whole();
    const double full =
        1.0 * sector.rows.size(all.rows) * sector.columns.size(all.columns) * sector.depth.size(all.depth);
    density_ = std::min(1.0, sector.multiply_adds(all) / (full * parities_));
    for (const Role role : all_roles) links_[static_cast<int>(role)] = links_of(grid, role, machine);
    if (const Placement* placement = grid.placement()) {
      owner_hops_ = std::max(1.0, placement->torus().diameter() / 2.0);
      node_links_ = std::max<int>(1, static_cast<int>(placement->torus().directions().size()));
    }
  }

  /// Of a rank's share.
  ByAxis<Size> groups;

  [[nodiscard]] double elements(Role role, const ByAxis<Size>& parts) const {
    const ByAxis<double> sides = sides_of(parts);
    return parities_ * sides.rows * sides.columns * sides.depth / sides.across(role);
  }

  [[nodiscard]] PipelineCost cost(const Pipeline& pipeline) const {
    const ByAxis<Size>& parts = pipeline.parts;
    const Role inner = pipeline.outer == Role::left ? Role::right : Role::left;
    const Passage outer_step = passage(pipeline.outer, parts);
    const Passage inner_step = passage(inner, parts);
    const Passage result = passage(Role::result, parts);
    const auto steps = static_cast<double>(parts.depth);
    const auto step = [&](const Passage& outer) {
      const double network =
          outer.owners + inner_step.owners + std::max({outer.team, inner_step.team, result.team / steps});
      const double arithmetic = multiply_seconds(parts);
      return outer.copies + inner_step.copies + (overlaps() ? std::max(arithmetic, network) : arithmetic + network);
    };
    const auto tasks = static_cast<double>(parts.rows * parts.columns);
    const double gathering_tasks = pipeline.keeps_outer ? static_cast<double>(parts.across(inner)) : tasks;
    const double fill = outer_step.owners + inner_step.owners + std::max(outer_step.team, inner_step.team);
    PipelineCost cost;
    cost.seconds = steps * (gathering_tasks * step(outer_step) + (tasks - gathering_tasks) * step({})) +
                   tasks * (result.copies + result.owners) + (overlaps() ? fill + result.team : 0);
    // Panels wholly outside a triangle are left out, but those that its edge crosses move whole.
    const double share = live_share(parts);
    cost.traffic.add(outer_step.traffic, share * steps * gathering_tasks)
        .add(inner_step.traffic, share * steps * tasks);
    cost.traffic.add(result.traffic, (form_.triangular ? 1 : density_) * tasks);
    return cost;
  }

  /// The PBLAS send, multiply and wait in turn, and keep nothing.
  [[nodiscard]] bool overlaps() const { return grid_.placement() != nullptr; }

 private:
  /// The seconds that one panel takes: from or to its blocks' owners, within its team, and in local copies.
  struct Passage {
    double owners = 0, team = 0, copies = 0;
    Traffic traffic;
  };

  [[nodiscard]] ByAxis<double> sides_of(const ByAxis<Size>& parts) const {
    const auto side = [](Size count, double size, Size cuts) { return size * count / cuts; };
    return {side(groups.rows, group_size_.rows, parts.rows), side(groups.columns, group_size_.columns, parts.columns),
            side(groups.depth, group_size_.depth, parts.depth)};
  }

  [[nodiscard]] double multiply_seconds(const ByAxis<Size>& parts) const {
    auto [m, n, k] = sides_of(parts);
    // Shares are even, but some rank's part of one has only large groups, and the others wait for it.
    m *= std::min(1.0 * parts.rows, largest_group_.rows / group_size_.rows);
    n *= std::min(1.0 * parts.columns, largest_group_.columns / group_size_.columns);
    const double all = parities_ * gemm_seconds(m, n, k, precision_, machine_);
    return overlaps() ? density_ * all : live_share(parts) * all / machine_.rates.pblas_share;
  }

  [[nodiscard]] double live_share(const ByAxis<Size>& parts) const {
    const Size stairs = std::min(parts.columns, form_.triangular ? parts.depth : parts.rows);
    return density_ + (1 - density_) / static_cast<double>(stairs);
  }

  /// The fullest link's load over the mean, when each rank gets so many pieces from random owners. Routes that could
  /// go either way round a ring all go the same way, and a count of routes strays by its root.
  [[nodiscard]] double unevenness(double pieces) const {
    if (!overlaps()) return 1;
    return 1.25 * (1 + 2.5 / std::sqrt(std::max(1.0, pieces * owner_hops_ / node_links_)));
  }

  [[nodiscard]] Passage passage(Role role, const ByAxis<Size>& parts) const {
    if (role == Role::right && form_.right.tensor().definition() != nullptr) {
      return {.copies = memory_seconds(elements(role, parts) * width(precision_), machine_)};
    }
    const Links& links = links_[static_cast<int>(role)];
    const double piece =
        parities_ * group_size_.rows * group_size_.columns * group_size_.depth / group_size_.across(role);
    const double pieces = std::ceil(elements(role, parts) / piece / links.members);
    const double slice = pieces * piece, panel = slice * links.members;
    // A paired piece has an even and an odd part, made of the same two blocks.
    const double blocks =
        role == Role::result ? parities_ : static_cast<double>(form_.of(role).terms[0].size()) / parities_;
    Passage passage{.copies = move_seconds(blocks * slice + panel, precision_, machine_)};
    if (machine_.has_nodes()) {
      const double bytes = owner_hops_ * unevenness(pieces) * blocks * slice * width(precision_);
      passage.owners = network_seconds(bytes, pieces, machine_, node_links_);
    }
    const double remote = remote_share(machine_);
    passage.traffic = {.remote_bytes = (remote * blocks * slice + panel - slice) * width(precision_),
                       .messages = remote * blocks * pieces + links.members - 1,
                       .packed_bytes = (blocks * slice + panel) * width(precision_),
                       .pieces = (blocks + links.members) * pieces};
    if (links.members > 1)
      passage.team = memory_seconds(panel * width(precision_), machine_) + barrier_seconds(machine_);
    if (links.nodes > 1) {
      passage.team +=
          network_seconds((links.nodes - 1) * slice * width(precision_), links.count, machine_, links.count) +
          links.diameter * machine_.rates.link_latency;
    }
    return passage;
  }

  const ProductForm& form_;
  const ProcessGrid& grid_;
  const Machine& machine_;
  Precision precision_;
  double parities_, density_ = 1, owner_hops_ = 1;
  int node_links_ = 1;
  ByAxis<double> group_size_, largest_group_;
  std::array<Links, 3> links_;
};

/// 1, 2, 4 and so on, and at last every group by itself.
std::vector<Size> part_counts(Size groups) {
  std::vector<Size> counts;
  for (Size count = 1; count < groups; count *= 2) counts.push_back(count);
  counts.push_back(groups);
  return counts;
}

}  // namespace

PipelineCost pipeline_cost(const ProductForm& form, const Sector& sector, const ProcessGrid& grid,
                           const Machine& machine, const Pipeline& pipeline, Precision precision) {
  return PipelineModel(form, sector, grid, machine, precision).cost(pipeline);
}

Pipeline best_pipeline(const ProductForm& form, const Sector& sector, const ProcessGrid& grid, const Machine& machine,
                       Size panel_limit) {
  const PipelineModel model(form, sector, grid, machine, Precision::fp64);
  const auto limit = static_cast<double>(panel_limit);
  Pipeline best{.parts = model.groups};
  best.seconds = model.cost(best).seconds;
  const auto consider = [&](Pipeline pipeline) {
    const ByAxis<Size>& parts = pipeline.parts;
    const bool is_defined = pipeline.outer == Role::right && form.right.tensor().definition() != nullptr;
    pipeline.keeps_outer = model.overlaps() && !is_defined && parts.across(pipeline.outer) > 1 &&
                           model.elements(pipeline.outer, parts) * static_cast<double>(parts.depth) <= 2 * limit;
    pipeline.seconds = model.cost(pipeline).seconds;
    if (pipeline.seconds < best.seconds) best = pipeline;
  };
  for (const Size rows : part_counts(model.groups.rows)) {
    for (const Size columns : part_counts(model.groups.columns)) {
      for (const Size depth : part_counts(model.groups.depth)) {
        const ByAxis<Size> parts{rows, columns, depth};
        if (std::ranges::any_of(all_roles, [&](Role role) { return model.elements(role, parts) > limit; })) continue;
        for (const Role outer : operand_roles) consider({parts, outer});
      }
    }
  }
  return best;
}

}  // namespace torcc
