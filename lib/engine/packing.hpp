#pragma once

#include "engine/context.hpp"
#include "engine/panel.hpp"

namespace torcc {

/// Asks for the blocks of a panel, and appends the moves that fill it once they have come. A triangular panel gets
/// only its lower pieces.
void plan_packing(const Panel& panel, const std::vector<std::vector<MatrixTerm>>& terms, bool triangular,
                  Fetcher& fetcher, std::vector<MoveList>& lists);

/// Fills panels of a defined tensor, computing it block by block while the next block's factors are on their way.
class Assembler {
 public:
  /// `memory` is the part of the workspace for definitions.
  Assembler(const Context& context, const ProductPlan& plan, std::span<std::byte> memory);
  void fill(const Panel& panel);

 private:
  struct Item {
    Size row = 0, column = 0;
    Block block{};
    bool is_first = false;  ///< Of its piece.
  };
  struct Factors {
    Definition::Axes axes;
    std::vector<MoveList> packing;
  };
  [[nodiscard]] std::pair<Panel, Panel> panels_of(const Definition::Axes& axes, Precision precision) const;
  Factors request(const Item& item, Precision precision);
  void add_to(const Panel& panel, const Item& item, Reals block) const;

  const Context& context_;
  const ProductPlan& plan_;
  std::byte* memory_;
  Fetcher fetcher_;
};

}  // namespace torcc
