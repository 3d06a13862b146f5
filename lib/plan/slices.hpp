#pragma once

#include "plan/product_form.hpp"

namespace torcc {

/// The pieces of a panel that take part in a product, shared in runs of nearly equal size among the members of a team.
/// They lie in one buffer, piece by piece, with a stretch of the same length for each member.
class Slices {
 public:
  struct Piece {
    Size row = 0, column = 0;  ///< Groups of the panel's two axes.
    Size offset = 0;           ///< Elements into its member's stretch.
  };

  Slices(const ProductForm& form, const Sector& sector, const Brick& brick, Role role, int members);

  [[nodiscard]] const std::vector<Piece>& of(int member) const { return pieces_[member]; }
  /// The elements of a stretch.
  [[nodiscard]] Size stride() const { return stride_; }

 private:
  std::vector<std::vector<Piece>> pieces_;
  Size stride_ = 0;
};

}  // namespace torcc
