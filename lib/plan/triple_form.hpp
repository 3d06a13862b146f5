#pragma once

#include <compare>
#include <functional>
#include <map>

#include "plan/triple_grid.hpp"

namespace torcc::triple {

/// For how many orders of three values of the inner letters X is kept.
inline int orbit_size(const TripleSum& sum) { return sum.antisymmetric ? 3 : 6; }

/// What each letter runs over.
using Binding = std::map<char, Stretch>;

bool vanishes(const Term& term, const Binding& binding);
/// The two factors of a defined tensor's term, in the term's letters. Both begin with the summed letter.
std::array<Term, 2> factors(const Term& term);

/// The values of the summed letters that share one spin and irrep, laid end to end.
struct DepthSector {
  struct Piece {
    int product = 0;
    std::optional<char> letter;  ///< A product that sums over nothing has a depth of one.
    Stretch stretch{{0, 1}};
    Size offset = 0;
  };
  std::vector<Piece> pieces;
  Size depth = 0;
};

/// One side of a PermutedProducts: for each value of its outer letters and each sector, a matrix whose rows are the
/// values of its inner letters that symmetry allows there.
struct Operand {
  Indices inner, outer;
  std::vector<Sum> sums;  ///< One for each product.
  std::vector<DepthSector> sectors;
  bool is_paired = false;   ///< Whether it holds the scalars of paired contributions.
  bool triangular = false;  ///< Only rows whose first letter is above the second are kept.
};

/// The part of an operand over given tiles and chunks. Entries for letters that it lacks are 0.
struct PanelName {
  /// With lanes over an outer letter, a panel is [other outer letter][sector][row][depth][lane]. As scalars it is
  /// [first outer letter][second][sector][strip][depth][row of the strip].
  enum Order { lanes_over_first, lanes_over_second, scalars };
  int operand = 0;
  Pair tiles{}, chunks{};
  Order order = scalars;
  auto operator<=>(const PanelName&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// The rows of a panel.
struct Rows {
  /// Rows over one stretch for each inner letter.
  struct Group {
    std::vector<Stretch> stretches;
    Size first_row = 0;
  };
  struct OfSector {
    std::vector<Group> groups;
    std::vector<Pair> places;  ///< Of each row's letters, in their chunks.
    Size offset = 0;
    Size run = 0;  ///< No strip crosses a multiple of this.
    [[nodiscard]] Size count() const { return std::ssize(places); }
    [[nodiscard]] std::vector<Range> strips() const;
  };
  std::vector<OfSector> sectors;
  Size elements = 0;  ///< For one value of the outer letters.
};

/// One term's values on one group of a panel's rows and one piece of its depth.
struct PanelBox {
  std::size_t sector;
  const Rows::Group& group;
  const DepthSector::Piece& piece;
  const Term& term;
  const Binding& binding;
};

/// One permutation of a PermutedProducts. The operand that has the third outer letter supplies the vectors.
struct Contribution {
  struct Side {
    int operand = 0;
    /// Which of the sum's three letters the operand's have become; -1 for those that it lacks.
    Pair inner{-1, -1}, outer{-1, -1};
    [[nodiscard]] PanelName panel(const Three& tiles, const Three& chunks) const;
  };
  Side vectors, scalars;
  double weight = 1;
  bool of_x = true;
  /// The vectors of a second permutation with the same scalars, but for their first inner letter: see PairedProduct.
  std::optional<Side> partner;
};

/// A triple sum as products of panels, with no data. Not for several threads at once.
class Form {
 public:
  explicit Form(TripleSum sum);

  [[nodiscard]] const TripleSum& sum() const { return sum_; }
  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const std::vector<Operand>& operands() const { return operands_; }
  [[nodiscard]] const std::vector<Contribution>& contributions() const { return contributions_; }

  /// The same for all panels that have the same rows: it has segments for tiles, and no order.
  [[nodiscard]] PanelName kind_of(const PanelName& panel) const;
  /// In the order from which the others are copied. Its lanes run over the earlier tile, as they do in most cells.
  [[nodiscard]] PanelName as_assembled(PanelName panel) const;
  [[nodiscard]] const Rows& rows(const PanelName& panel) const;
  /// The extent of the panel's n-th outer letter; 1 if it has none.
  [[nodiscard]] Size outer_size(const PanelName& panel, int n) const;
  [[nodiscard]] Size outer_stride(const PanelName& panel, int n) const;
  /// The operand's outer letters, bound to the panel's tiles.
  [[nodiscard]] Binding binding(const PanelName& panel) const;
  /// The boxes that add up to a panel.
  void for_each_box(const PanelName& panel, const std::function<void(const PanelBox&)>& visit) const;
  /// Those that a cell multiplies, in the order of their first use.
  [[nodiscard]] std::vector<PanelName> panels(const Cell& cell) const;
  /// Of each of the cell's tasks, padded lanes included; 0 if symmetry makes X vanish there.
  [[nodiscard]] double task_flops(const Cell& cell) const;
  [[nodiscard]] double total_flops() const;

 private:
  void add(const PermutedProducts& part, bool of_x);
  void pair_up();
  [[nodiscard]] Size multiply_adds(const Contribution& part, const Three& tiles, const Three& chunks) const;
  [[nodiscard]] Three segments(const Three& tiles) const;
  [[nodiscard]] Rows find_rows(const PanelName& panel) const;

  TripleSum sum_;
  Grid grid_;
  std::vector<Operand> operands_;
  std::vector<Contribution> contributions_;
  // Both depend on the tiles only through their segments.
  mutable std::map<PanelName, Rows> rows_;
  mutable std::map<std::pair<Three, Three>, double> flops_;
};

}  // namespace torcc::triple
