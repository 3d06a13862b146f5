#pragma once

#include "plan/pipeline.hpp"
#include "plan/task.hpp"

namespace torcc {

/// A product that all ranks of a grid go through together. The groups of each axis are dealt in turn to the places of
/// the grid along it, which evens out triangles, and every rank has the same tasks and steps, some perhaps empty.
///
/// On a torus each member of a team pulls and packs one slice of a panel, and the team allgathers the slices. While
/// step n is multiplied, the slices of step n + 1 are allgathered, the blocks of step n + 2 are pulled, and the result
/// of the task before is reduce-scattered. A rank's slice of that result then goes to its outbox.
class Lockstep {
 public:
  /// Picks the grid, and puts the groups of the form's sectors in the order in which they are dealt.
  Lockstep(ProductForm& form, const Machine& machine);
  void cut(const ProductForm& form, Size panel_limit);

  struct Step {
    std::size_t task = 0;
    int sector = 0;
    Brick brick;
    bool is_first = false, is_last = false;  ///< Of its task.
    /// By Role, for the two operands: whether the panel is gathered, and where in its buffer it is or stays.
    std::array<bool, 2> gathers{};
    std::array<Size, 2> offsets{};
  };

  [[nodiscard]] const ProcessGrid& grid() const { return grid_; }
  [[nodiscard]] std::vector<PanelTask> tasks(int rank) const;
  [[nodiscard]] std::vector<Step> steps(int rank, int round) const;
  /// The steps of one task in which the rank has work.
  [[nodiscard]] std::vector<Brick> bricks(const PanelTask& task) const;
  /// The most rows and columns that any rank has in a task, and the largest of its depth groups.
  [[nodiscard]] ByAxis<Size> longest(const ProductForm& form, std::size_t task, Parity parity) const;

  [[nodiscard]] int rounds() const { return tasks_.empty() ? 1 : tasks_.back().round + 1; }
  [[nodiscard]] const Workspace& workspace() const { return workspace_; }
  [[nodiscard]] Size outbox() const { return outbox_; }
  /// Of one run on a typical rank, without the assembly of a defined operand.
  [[nodiscard]] PipelineCost cost(const ProductForm& form, Precision precision) const;

 private:
  /// A sector of the form as it was, and its share for each place of the grid.
  struct Dealt {
    Sector whole;
    int first_sector = 0;
    bool has_sector_per_layer = false;
    ByAxis<std::vector<Range>> shares;
    Pipeline pipeline;
    std::array<Size, 3> panel_sizes{};  ///< By Role; bounds.
    [[nodiscard]] int sector(int layer) const { return first_sector + (has_sector_per_layer ? layer : 0); }
  };
  /// What all ranks do at one time.
  struct JointTask {
    int dealt = 0;
    Size row_part = 0, column_part = 0;
    std::vector<Size> depth_parts;
    int round = 0;
  };

  void deal(const Sector& sector, ProductForm& form);
  [[nodiscard]] std::vector<Size> live_steps(const ProductForm& form, const JointTask& task) const;
  /// Returns a bound on what a task leaves in the outbox.
  Size make_room_for(const ProductForm& form, Dealt& dealt);
  [[nodiscard]] PanelTask task_at(std::size_t number, const ByAxis<int>& place) const;

  Machine machine_;
  ProcessGrid grid_;
  std::vector<Dealt> dealt_;
  std::vector<JointTask> tasks_;
  Workspace workspace_;
  Size outbox_ = 0;
};

}  // namespace torcc
