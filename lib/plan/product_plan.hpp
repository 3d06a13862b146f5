#pragma once

#include "plan/definition.hpp"
#include "plan/grid.hpp"
#include "plan/lockstep.hpp"

namespace torcc {

class ProductPlan;
struct ThreadPlan;

/// Names the right operand of a step. A panel and its mirror image have one name.
struct PanelKey {
  const ProductPlan* product = nullptr;
  int sector = 0;
  Range columns, depth;
  auto operator<=>(const PanelKey&) const = default;
};

/// A product line on a machine. It runs in rounds: each rank computes its tasks of the round, adding to its own
/// blocks and leaving the rest in its outbox, from which the owners then pull.
class ProductPlan {
 public:
  ProductPlan(const ProductLine& line, const Machine& machine);
  /// Cuts the shares into tasks whose operand panels have about `panel_limit` elements.
  void cut(Size panel_limit);
  /// For a plan of one rank: the same, yet to be cut, but in the shares that so many ranks of a node would get.
  [[nodiscard]] ProductPlan in_shares_of(int workers) const;

  /// Set if the rank's threads take whole tasks, rather than a part of every step.
  std::shared_ptr<const ThreadPlan> threads;

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const ProductForm& form() const { return form_; }
  /// Of the right operand, if that is a defined tensor.
  [[nodiscard]] const std::optional<Definition>& definition() const { return definition_; }
  /// Set if all ranks go through the product together. Then even their own pieces pass through the outbox.
  [[nodiscard]] const std::optional<Lockstep>& lockstep() const { return lockstep_; }
  [[nodiscard]] const std::vector<PanelTask>& tasks(int rank) const { return tasks_[rank]; }
  [[nodiscard]] std::vector<Brick> steps(const PanelTask& task) const;
  [[nodiscard]] PanelKey key(int sector, const Brick& step) const;
  [[nodiscard]] int rounds() const { return rounds_; }
  /// Bounds over all ranks.
  [[nodiscard]] const Workspace& workspace() const { return workspace_; }
  [[nodiscard]] Size outbox() const { return outbox_; }

 private:
  void cut_shares(Size panel_limit);
  void deal_into_rounds(std::vector<PanelTask>& tasks);
  void add_tasks(const Task& share, Size panel_limit, std::vector<PanelTask>& tasks) const;
  /// By sector, depth and step depth: one step of each size. Thousands of tasks share the same few.
  using StepShapes = std::map<std::tuple<int, Range, Size>, std::vector<Range>>;
  const std::vector<Range>& step_shapes(const PanelTask& task, StepShapes& known) const;
  void make_room_for(const PanelTask& task, const std::vector<Range>& depths);
  [[nodiscard]] Size outbox_size(const Task& task) const;

  ProductForm form_;
  std::optional<Definition> definition_;
  Machine machine_;
  std::optional<Lockstep> lockstep_;
  std::vector<std::vector<Task>> shares_;
  std::vector<std::vector<PanelTask>> tasks_;
  int rounds_ = 1;
  Workspace workspace_;
  Size outbox_ = 0;
};

}  // namespace torcc
