#pragma once

#include "engine/kept_operands.hpp"

namespace torcc {

/// Packs and multiplies tasks of a product in the context's workspace. Each step's blocks are pulled while the step
/// before is multiplied.
class TaskRunner {
 public:
  TaskRunner(const Context& context, const ProductPlan& plan, KeptOperands& kept);

  using Taker = std::function<void(const PanelTask&, const Panel&)>;
  /// Hands each task's result to `deliver`, and to `expect` before its last step. False if it was told to stop.
  bool run(std::span<const PanelTask> tasks, const Taker& deliver, const Taker& expect = {});
  /// A panel of the defined operand, as it is stored.
  Panel defined_panel(const PanelKey& key);
  /// The buffer of a matrix's panel.
  [[nodiscard]] Reals memory(Role role) const {
    return role == Role::result ? result_ : (role == Role::left ? left_ : right_);
  }
  /// Free between runs.
  Fetcher& fetcher() { return fetcher_; }

 private:
  struct Step {
    const PanelTask* task = nullptr;
    Brick brick;
  };
  std::vector<MoveList> request(const Step& step);
  Panel right_operand(const Step& step);

  const Context& context_;
  const ProductPlan& plan_;
  const ProductForm& form_;
  KeptOperands& kept_;
  Workspace::Layout layout_;
  Reals left_, right_, result_;
  Fetcher fetcher_;
  std::optional<Assembler> assembler_;
  Task requested_ = no_task;
};

}  // namespace torcc
