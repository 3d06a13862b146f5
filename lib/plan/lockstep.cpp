#include "plan/lockstep.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/within.hpp"
#include "plan/cost.hpp"
#include "plan/distribution.hpp"
#include "topology/team_plan.hpp"

namespace torcc {
namespace {

ProcessGrid fastest_grid(const ProductForm& form, const Machine& machine) {
  const std::vector<ProcessGrid> grids = ProcessGrid::all_of(machine, form.right.tensor().definition() != nullptr);
  std::vector<double> seconds;
  for (const ProcessGrid& grid : grids) {
    double& total = seconds.emplace_back();
    for (const Sector& sector : form.sectors) {
      total += best_pipeline(form, sector, grid, machine, largest_panel(machine)).seconds;
    }
  }
  return grids[std::ranges::min_element(seconds) - seconds.begin()];
}

/// Gives each group in turn, the largest first, to the place that has least. Returns the groups place by place, each
/// place's in their old order, and appends their ranges.
std::vector<Size> dealt_order(const Axis& axis, Parity parity, int places, std::vector<Range>& shares) {
  std::vector<std::vector<Size>> hands(places);
  std::set<std::pair<Size, int>> loads;
  for (int place = 0; place < places; ++place) loads.emplace(0, place);
  std::vector<Size> groups(axis.groups().end);
  std::iota(groups.begin(), groups.end(), 0);
  std::ranges::stable_sort(groups, {}, [&](Size group) { return -axis.size(single(group), parity); });
  for (const Size group : groups) {
    const auto [load, place] = loads.extract(loads.begin()).value();
    hands[place].push_back(group);
    loads.emplace(load + std::max<Size>(axis.size(single(group), parity), 1), place);
  }
  std::vector<Size> order;
  for (std::vector<Size>& hand : hands) {
    std::ranges::sort(hand);
    shares.push_back({std::ssize(order), std::ssize(order) + std::ssize(hand)});
    order.insert(order.end(), hand.begin(), hand.end());
  }
  return order;
}

Range part_of(Range groups, Size parts, Size part) { return within(groups, share(groups.size(), parts, part)); }

/// Bounds over all parts of all shares of an axis.
struct Extent {
  Size elements = 0, groups = 0, largest_group = 0;
};

Extent extent_of(const Axis& axis, const std::vector<Range>& shares, Size parts) {
  Extent most{.largest_group = axis.largest_group()};
  for (const Range groups : shares) {
    for (Size part = 0; part < parts; ++part) {
      most.elements = std::max(most.elements, axis.size(part_of(groups, parts, part)));
      most.groups = std::max(most.groups, part_of(groups, parts, part).size());
    }
  }
  return most;
}

void raise(Size& bound, Size size) { bound = std::max(bound, size); }

}  // namespace

Lockstep::Lockstep(ProductForm& form, const Machine& machine) : machine_(machine), grid_(fastest_grid(form, machine)) {
  for (const Sector& sector : std::exchange(form.sectors, {})) deal(sector, form);
}

void Lockstep::deal(const Sector& sector, ProductForm& form) {
  Dealt& dealt = dealt_.emplace_back(Dealt{sector, static_cast<int>(form.sectors.size()), form.triangular});
  const ByAxis<int>& sides = grid_.sides();
  const Parity parity = sector.parities[0];
  const Sector sorted = sector.reordered({dealt_order(sector.rows, parity, sides.rows, dealt.shares.rows),
                                          dealt_order(sector.columns, parity, sides.columns, dealt.shares.columns),
                                          dealt_order(sector.depth, parity, sides.depth, dealt.shares.depth)});
  if (!form.triangular) return form.sectors.push_back(sorted);
  // Only within one layer is the depth still in order, so each has a triangle of its own.
  for (const Range layer : dealt.shares.depth) form.sectors.emplace_back(sorted).keep_lower_triangle(layer);
}

void Lockstep::cut(const ProductForm& form, Size panel_limit) {
  tasks_.clear();
  workspace_ = {};
  outbox_ = 0;
  int round = 0;
  Size filled = 0;
  for (int number = 0; number < std::ssize(dealt_); ++number) {
    Dealt& dealt = dealt_[number];
    dealt.pipeline = best_pipeline(form, dealt.whole, grid_, machine_, panel_limit);
    const Size delivered = make_room_for(form, dealt);
    const auto [rows, columns, depth] = dealt.pipeline.parts;
    for (Size n = 0; n < rows * columns; ++n) {
      JointTask task = dealt.pipeline.outer == Role::left ? JointTask{number, n / columns, n % columns}
                                                          : JointTask{number, n % rows, n / rows};
      task.depth_parts = live_steps(form, task);
      if (task.depth_parts.empty()) continue;
      if (filled > 0 && filled + delivered > 2 * panel_limit) std::tie(round, filled) = std::pair(round + 1, 0);
      task.round = round;
      raise(outbox_, filled += delivered);
      tasks_.push_back(std::move(task));
    }
  }
}

/// The parts of the depth in which any rank has work.
std::vector<Size> Lockstep::live_steps(const ProductForm& form, const JointTask& task) const {
  const Dealt& dealt = dealt_[task.dealt];
  const ByAxis<Size>& parts = dealt.pipeline.parts;
  const auto any_columns = [&](const auto& test) {
    return std::ranges::any_of(dealt.shares.columns,
                               [&](Range all) { return test(part_of(all, parts.columns, task.column_part)); });
  };
  const bool is_needed = std::ranges::any_of(dealt.shares.rows, [&](Range all) {
    const Range rows = part_of(all, parts.rows, task.row_part);
    return any_columns([&](Range columns) { return form.sectors[dealt.first_sector].needs_any(rows, columns); });
  });
  std::vector<Size> live;
  for (Size step = 0; is_needed && step < parts.depth; ++step) {
    bool has_work = false;
    for (int layer = 0; !has_work && layer < grid_.sides().depth; ++layer) {
      const Range depth = part_of(dealt.shares.depth[layer], parts.depth, step);
      has_work = !depth.empty() && any_columns([&](Range columns) {
        return !columns.empty() && form.sectors[dealt.sector(layer)].first_depth(columns.begin) < depth.end;
      });
    }
    if (has_work) live.push_back(step);
  }
  return live;
}

Size Lockstep::make_room_for(const ProductForm& form, Dealt& dealt) {
  const Sector& sector = form.sectors[dealt.first_sector];
  const Pipeline& pipeline = dealt.pipeline;
  const Extent rows = extent_of(sector.rows, dealt.shares.rows, pipeline.parts.rows);
  const Extent columns = extent_of(sector.columns, dealt.shares.columns, pipeline.parts.columns);
  const Extent depth = extent_of(sector.depth, dealt.shares.depth, pipeline.parts.depth);
  const Size parities = std::ssize(sector.parities);
  const bool on_torus = grid_.placement() != nullptr;
  Size fetched = 0, delivered = 0;
  for (const Role role : all_roles) {
    const int members = grid_.sides().across(role);
    auto [down, across] = ByAxis<Extent>{rows, columns, depth}.of(role);
    if (!on_torus && role != Role::result) {  // The PBLAS deal an operand's depth, in blocks of one size.
      Extent& dealt_depth = role == Role::left ? across : down;
      dealt_depth.groups = ceil_div(depth.groups, members);
      dealt_depth.elements = dealt_depth.groups * depth.largest_group;
    }
    // In the elements of whole blocks, each padded.
    const Size blocks = padded(down.elements * across.elements) + padded(1) * down.groups * across.groups;
    const Size slice =
        !on_torus || members == 1
            ? blocks
            : std::min(blocks, padded(blocks / members + 1) + padded(down.largest_group * across.largest_group));
    const auto index = static_cast<std::size_t>(role);
    dealt.panel_sizes[index] = parities * blocks;
    const Size kept_steps = pipeline.keeps_outer && pipeline.outer == role ? pipeline.parts.depth : 1;
    raise(role == Role::left    ? workspace_.left
          : role == Role::right ? workspace_.right
                                : workspace_.result,
          kept_steps * parities * blocks);
    const bool is_defined = role == Role::right && form.right.tensor().definition() != nullptr;
    if (!on_torus || !is_defined) raise(workspace_.exchanged[index], parities * slice * (on_torus ? members : 1));
    if (role == Role::result) {
      delivered = parities * slice;
    } else if (!is_defined) {
      fetched += std::ssize(form.of(role).terms[0]) * slice;
    }
  }
  if (machine_.fetches()) raise(workspace_.fetched, std::max(fetched, delivered));
  if (on_torus && grid_.sides().depth > 1) {
    const TeamPlan& team = grid_.placement()->team(grid_.team(Role::result));
    raise(workspace_.reduction,
          padded(ceil_div(team.scratch_bytes(Collective::reduce_scatter, delivered * real_bytes), real_bytes)));
  }
  return delivered;
}

PanelTask Lockstep::task_at(std::size_t number, const ByAxis<int>& place) const {
  const JointTask& task = tasks_[number];
  const Dealt& dealt = dealt_[task.dealt];
  const Brick brick{part_of(dealt.shares.rows[place.rows], dealt.pipeline.parts.rows, task.row_part),
                    part_of(dealt.shares.columns[place.columns], dealt.pipeline.parts.columns, task.column_part),
                    dealt.shares.depth[place.depth]};
  const Size step_depth =
      ceil_div(dealt.whole.depth.size(dealt.whole.depth.groups()), grid_.sides().depth * dealt.pipeline.parts.depth);
  return {{dealt.sector(place.depth), brick}, step_depth, task.round, number};
}

std::vector<PanelTask> Lockstep::tasks(int rank) const {
  const ByAxis<int> place = grid_.place(rank);
  std::vector<PanelTask> all;
  for (std::size_t number = 0; number < tasks_.size(); ++number) all.push_back(task_at(number, place));
  return all;
}

std::vector<Brick> Lockstep::bricks(const PanelTask& task) const {
  const JointTask& joint = tasks_[task.joint];
  std::vector<Brick> all;
  for (const Size part : joint.depth_parts) {
    const Brick brick{task.brick.rows, task.brick.columns,
                      part_of(task.brick.depth, dealt_[joint.dealt].pipeline.parts.depth, part)};
    if (!brick.empty()) all.push_back(brick);
  }
  return all;
}

std::vector<Lockstep::Step> Lockstep::steps(int rank, int round) const {
  const ByAxis<int> place = grid_.place(rank);
  std::vector<Step> all;
  std::set<std::array<Size, 3>> kept;
  for (std::size_t number = 0; number < tasks_.size() && tasks_[number].round <= round; ++number) {
    const JointTask& joint = tasks_[number];
    const Dealt& dealt = dealt_[joint.dealt];
    const Pipeline& pipeline = dealt.pipeline;
    const PanelTask task = task_at(number, place);
    const Size count = std::ssize(joint.depth_parts);
    for (Size n = 0; n < count; ++n) {
      const Size part = joint.depth_parts[n];
      Step step{number, task.sector, task.brick, n == 0, n + 1 == count, {true, true}};
      step.brick.depth = part_of(task.brick.depth, pipeline.parts.depth, part);
      if (pipeline.keeps_outer) {
        const auto outer = static_cast<std::size_t>(pipeline.outer);
        step.gathers[outer] =
            kept.insert({joint.dealt, pipeline.outer == Role::left ? joint.row_part : joint.column_part, part}).second;
        step.offsets[outer] = part * dealt.panel_sizes[outer];
      }
      if (joint.round == round) all.push_back(step);
    }
  }
  return all;
}

ByAxis<Size> Lockstep::longest(const ProductForm& form, std::size_t task, Parity parity) const {
  const JointTask& joint = tasks_[task];
  const Dealt& dealt = dealt_[joint.dealt];
  const Sector& sector = form.sectors[dealt.first_sector];
  ByAxis<Size> most{.depth = sector.depth.largest_group(parity)};
  for (const Range rows : dealt.shares.rows)
    raise(most.rows, sector.rows.size(part_of(rows, dealt.pipeline.parts.rows, joint.row_part), parity));
  for (const Range columns : dealt.shares.columns)
    raise(most.columns, sector.columns.size(part_of(columns, dealt.pipeline.parts.columns, joint.column_part), parity));
  return most;
}

PipelineCost Lockstep::cost(const ProductForm& form, Precision precision) const {
  PipelineCost total;
  for (const Dealt& dealt : dealt_) {
    const PipelineCost one = pipeline_cost(form, dealt.whole, grid_, machine_, dealt.pipeline, precision);
    total.seconds += one.seconds;
    total.traffic.add(one.traffic);
  }
  total.seconds += 2 * rounds() * barrier_seconds(machine_);
  return total;
}

}  // namespace torcc
