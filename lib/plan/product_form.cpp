#include "plan/product_form.hpp"

#include <algorithm>
#include <map>

#include "core/error.hpp"

namespace torcc {
namespace {

struct Axes {
  Indices rows, columns, depth;
};

double volume(const Term& term) {
  double elements = 1;
  for (const Index& index : term.indices) elements *= static_cast<double>(index.space.size());
  return elements;
}

/// The indices that two terms share, in the order of the larger, whose moves matter more.
Indices shared(const Term& one, const Term& other) {
  const bool one_leads = volume(one) >= volume(other);
  Indices indices = (one_leads ? one : other).indices;
  std::erase_if(indices, [&](const Index& index) { return position((one_leads ? other : one).indices, index) < 0; });
  return indices;
}

Exchange swap_of(const Indices& pair) { return {{pair[0]}, {pair[1]}}; }

Term swapped(Term term, const Indices& pair, double factor) {
  term.indices = swap_of(pair).applied_to(term.indices);
  term.coefficient *= factor;
  return term;
}

/// Whether swapping the pairs multiplies the term by `sign`.
bool has_symmetry(const Term& term, const std::vector<Indices>& pairs, int sign) {
  Indices image = term.indices;
  for (const Indices& pair : pairs) image = swap_of(pair).applied_to(image);
  Permutation wanted{.sign = sign};
  for (std::size_t n = 0; n < image.size(); ++n) wanted.source[n] = position(term.indices, image[n]);
  return std::ranges::count(term.tensor.shape().group(), wanted) > 0;
}

bool has_symmetry(const Sum& sum, const std::vector<Indices>& pairs, int sign) {
  return std::ranges::all_of(sum.terms, [&](const Term& term) { return has_symmetry(term, pairs, sign); });
}

std::vector<Parity> parities_of(const Product& product, const Axes& axes) {
  const auto is_pair = [](const Indices& axis) { return axis.size() == 2 && axis[0].space == axis[1].space; };
  const bool paired = !product.triangular && is_pair(axes.rows) && is_pair(axes.columns) && is_pair(axes.depth) &&
                      has_symmetry(product.left, {axes.rows, axes.depth}, 1) &&
                      has_symmetry(product.right, {axes.depth, axes.columns}, 1);
  if (!paired) return {Parity::none};
  if (has_symmetry(product.left, {axes.depth}, -1) || has_symmetry(product.right, {axes.depth}, -1))
    return {Parity::odd};
  return {Parity::even, Parity::odd};
}

double sign_of(Parity parity) { return parity == Parity::odd ? -1 : 1; }

/// scale * (M[cd] +/- M[dc]), for the summed pair (c, d). On the left the scale is a half, and c = d counts once.
std::vector<MatrixTerm> operand_terms(const Sum& sum, const Axes& axes, bool is_left, Parity parity) {
  const Indices& first = is_left ? axes.rows : axes.depth;
  const Indices& second = is_left ? axes.depth : axes.columns;
  const double scale = parity != Parity::none && is_left ? 0.5 : 1;
  std::vector<MatrixTerm> terms;
  for (Term term : (scale * sum).terms) {
    const bool has_one_part = parity == Parity::none || has_symmetry(term, {axes.depth}, -1);
    if (has_one_part && parity == Parity::odd) term.coefficient *= 2;
    if (has_one_part && parity == Parity::even) term.coefficient = 0;
    terms.emplace_back(term, first, second);
    if (!has_one_part)
      terms.emplace_back(swapped(term, axes.depth, sign_of(parity)), first, second, std::array{false, is_left});
  }
  return terms;
}

/// Where the product goes: through each written permutation and, if it is packed, to both orders of both pairs.
std::vector<MatrixTerm> result_terms(const ProductLine& line, const Axes& axes, Parity parity) {
  std::vector<MatrixTerm> terms;
  for (auto permutation : line.product.permutations.terms) {
    std::ranges::reverse(permutation.exchanges);
    const Term term{line.result.tensor, permutation.applied_to(line.result.indices), permutation.weight};
    terms.emplace_back(term, axes.rows, axes.columns);
    if (parity == Parity::none) continue;
    const double sign = sign_of(parity);
    terms.emplace_back(swapped(term, axes.rows, sign), axes.rows, axes.columns, std::array{true, false});
    terms.emplace_back(swapped(term, axes.columns, sign), axes.rows, axes.columns, std::array{false, true});
    terms.emplace_back(swapped(swapped(term, axes.rows, 1), axes.columns, 1), axes.rows, axes.columns,
                       std::array{true, true});
  }
  return terms;
}

std::vector<Block> groups_of(const Indices& axis, bool paired) {
  std::vector<Block> groups = all_blocks(spaces_of(axis));
  if (paired) std::erase_if(groups, [](const Block& group) { return group[0] < group[1]; });
  return groups;
}

/// Sorts an operand's free groups by the set of depth groups with which they do not vanish.
std::map<std::vector<bool>, std::vector<Block>> classes_of(const std::vector<MatrixTerm>& terms, bool is_left,
                                                           const std::vector<Block>& free,
                                                           const std::vector<Block>& depth) {
  std::map<std::vector<bool>, std::vector<Block>> classes;
  for (const Block& group : free) {
    std::vector<bool> meets(depth.size());
    for (std::size_t n = 0; n < depth.size(); ++n) {
      meets[n] = std::ranges::any_of(terms, [&](const MatrixTerm& term) {
        return !term.term.tensor.shape().vanishes(is_left ? term.block(group, depth[n]) : term.block(depth[n], group));
      });
    }
    classes[meets].push_back(group);
  }
  return classes;
}

/// Whether the right operand is defined as F(x,p,c) F(x,q,d) with F symmetric, so that its even and odd parts are
/// symmetric matrices wherever (p,q) runs over what (c,d) does.
bool has_mirror(const Product& product, const Axes& axes) {
  const Term& operand = product.right.terms[0];
  const Product* definition = operand.tensor.definition();
  if (definition == nullptr || !axes.columns[0].space.contains(axes.depth[0].space)) return false;
  return std::ranges::all_of(std::array{definition->left.terms[0], definition->right.terms[0]},
                             [&](const Term& factor) {
                               Indices own;
                               int summed = 0;
                               for (std::size_t mode = 0; mode < operand.indices.size(); ++mode) {
                                 const Index& index = operand.tensor.defining_indices()[mode];
                                 if (position(factor.indices, index) < 0) continue;
                                 own.push_back(index);
                                 summed += position(axes.depth, operand.indices[mode]) >= 0 ? 1 : 0;
                               }
                               return own.size() == 2 && summed == 1 && has_symmetry(factor, {own}, 1);
                             });
}

struct Groups {
  std::vector<Block> rows, columns, depth;
};

void add_sector(ProductForm& form, const Axes& axes, const std::vector<Parity>& parities, Groups groups,
                bool may_mirror) {
  const auto is_needed = [&](const Block& row, const Block& column) {
    return std::ranges::any_of(form.result.terms[0], [&](const MatrixTerm& term) {
      return term.term.tensor.shape().is_stored(term.block(row, column));
    });
  };
  std::erase_if(groups.rows, [&](const Block& row) {
    return std::ranges::none_of(groups.columns, [&](const Block& column) { return is_needed(row, column); });
  });
  std::erase_if(groups.columns, [&](const Block& column) {
    return std::ranges::none_of(groups.rows, [&](const Block& row) { return is_needed(row, column); });
  });
  if (groups.rows.empty() || groups.depth.empty()) return;
  std::vector<bool> needed;
  for (const Block& row : groups.rows) {
    for (const Block& column : groups.columns) needed.push_back(is_needed(row, column));
  }
  const bool paired = parities[0] != Parity::none;
  Sector& sector =
      form.sectors.emplace_back(Axis(axes.rows, groups.rows, paired), Axis(axes.columns, groups.columns, paired),
                                Axis(axes.depth, groups.depth, paired), parities, needed);
  sector.mirrored = may_mirror && groups.columns == groups.depth && std::ranges::count(needed, false) == 0;
  if (form.triangular) sector.keep_lower_triangle(sector.depth.groups());
}

bool ends_in(const Term& term, const Indices& axis) {
  return !term.indices.empty() && position(axis, term.indices.back()) >= 0;
}

bool may_overlap(const Term& written, const Term& read) {
  if (written.tensor != read.tensor) return false;
  bool apart = false;
  for (std::size_t mode = 0; mode < read.indices.size(); ++mode) {
    const Space& one = written.indices[mode].space;
    const Space& other = read.indices[mode].space;
    apart = apart || std::min(one.end_tile(), other.end_tile()) <= std::max(one.first_tile(), other.first_tile());
  }
  return !apart || read.tensor.shape().group().size() > 1;
}

void check(const ProductLine& line, const Axes& axes) {
  const Product& product = line.product;
  for (const Term& term : product.left.terms) {
    TORCC_ASSERT(!may_overlap(line.result, term) && term.tensor.definition() == nullptr);
  }
  for (const Term& term : product.right.terms) {
    TORCC_ASSERT(!may_overlap(line.result, term));
    TORCC_ASSERT(term.tensor.definition() == nullptr || (product.right.terms.size() == 1 && !product.triangular));
  }
  TORCC_ASSERT(!product.triangular || spaces_of(axes.depth) == spaces_of(axes.columns));
}

}  // namespace

ProductForm::ProductForm(const ProductLine& line, bool uses_mirrors) : triangular(line.product.triangular.has_value()) {
  const Product& product = line.product;
  const Term& first_left = product.left.terms[0];
  const Term& first_right = product.right.terms[0];
  Axes axes{shared(line.result, first_left), shared(line.result, first_right), shared(first_left, first_right)};
  if (triangular) std::tie(axes.depth, axes.columns) = std::tie(product.triangular->from, product.triangular->to);
  check(line, axes);
  const std::vector<Parity> parities = parities_of(product, axes);
  for (const Parity parity : parities) {
    left.terms.push_back(operand_terms(product.left, axes, true, parity));
    right.terms.push_back(operand_terms(product.right, axes, false, parity));
    result.terms.push_back(result_terms(line, axes, parity));
  }
  left.transposed = ends_in(first_left, axes.rows);
  right.transposed = ends_in(first_right, axes.depth);
  result.transposed = ends_in(line.result, axes.rows);

  const bool paired = parities[0] != Parity::none;
  const bool may_mirror = uses_mirrors && paired && has_mirror(product, axes);
  const std::vector<Block> depth = groups_of(axes.depth, paired);
  const auto column_classes = classes_of(right.terms[0], false, groups_of(axes.columns, paired), depth);
  for (const auto& [rows_meet, rows] : classes_of(left.terms[0], true, groups_of(axes.rows, paired), depth)) {
    for (const auto& [columns_meet, columns] : column_classes) {
      Groups square{rows};
      for (std::size_t n = 0; n < depth.size(); ++n) {
        if (rows_meet[n] && columns_meet[n]) square.depth.push_back(depth[n]);
      }
      Groups rest = square;
      for (const Block& column : columns) {
        (may_mirror && std::ranges::binary_search(square.depth, column) ? square : rest).columns.push_back(column);
      }
      add_sector(*this, axes, parities, square, may_mirror);
      add_sector(*this, axes, parities, rest, false);
    }
  }
}

}  // namespace torcc
