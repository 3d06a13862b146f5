#include "tensor/expression.hpp"

#include "core/error.hpp"

namespace torcc {

Sum operator+(Sum left, const Sum& right) {
  for (const Term& term : right.terms) {
    if (!left.terms.empty()) {
      TORCC_ASSERT(term.indices.size() == left.indices().size());
      for (const Index& index : term.indices) TORCC_ASSERT(position(left.indices(), index) >= 0);
    }
    left.terms.push_back(term);
  }
  return left;
}

Sum operator-(Sum left, const Sum& right) { return std::move(left) + -1.0 * right; }

Sum operator*(double factor, Sum sum) {
  for (Term& term : sum.terms) term.coefficient *= factor;
  return sum;
}

Indices Permutations::Weighted::applied_to(Indices indices) const {
  for (const Exchange& exchange : exchanges) indices = exchange.applied_to(std::move(indices));
  return indices;
}

bool Permutations::is_identity() const {
  return terms.size() == 1 && terms[0].exchanges.empty() && terms[0].weight == 1;
}

Permutations P(Indices from, Indices to) { return {{{}, {{Exchange{std::move(from), std::move(to)}}, 1}}}; }

Permutations P(const Index& p, const Index& q) { return {{{}, {{Exchange{{p}, {q}}}, -1}}}; }

Permutations operator*(const Permutations& outer, const Permutations& inner) {
  Permutations both;
  both.terms.clear();
  for (const auto& second : outer.terms) {
    for (auto first : inner.terms) {
      first.exchanges.insert(first.exchanges.end(), second.exchanges.begin(), second.exchanges.end());
      first.weight *= second.weight;
      both.terms.push_back(std::move(first));
    }
  }
  return both;
}

Sum operator*(const Permutations& permutations, const Sum& sum) {
  Sum permuted;
  for (const auto& permutation : permutations.terms) {
    for (const Term& term : sum.terms) {
      const double coefficient = permutation.weight * term.coefficient;
      permuted = std::move(permuted) + coefficient * term.tensor.at(permutation.applied_to(term.indices));
    }
  }
  return permuted;
}

Product operator*(Sum left, Sum right) { return {std::move(left), std::move(right)}; }

Product operator*(Sum left, LowerTriangle right) {
  return {.left = std::move(left), .right = std::move(right.matrix), .triangular = std::move(right.transposition)};
}

Product operator*(const Permutations& permutations, Product product) {
  product.permutations = permutations * product.permutations;
  return product;
}

Denominator operator+(Denominator left, const Denominator& right) {
  left.levels.insert(left.levels.end(), right.levels.begin(), right.levels.end());
  return std::move(left) + right.constant;
}

Denominator operator-(Denominator left, const Denominator& right) {
  for (auto level : right.levels) {
    level.sign = -level.sign;
    left.levels.push_back(std::move(level));
  }
  return std::move(left) + -right.constant;
}

Denominator operator+(Denominator left, double constant) {
  left.constant += constant;
  return left;
}

}  // namespace torcc
