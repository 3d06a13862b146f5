#pragma once

#include "tensor/tensor.hpp"

namespace torcc {

/// Terms over the same letters, in any order.
struct Sum {
  std::vector<Term> terms;

  Sum() = default;
  Sum(Term term) : terms{std::move(term)} {}  // NOLINT(*-explicit-*)
  [[nodiscard]] const Indices& indices() const { return terms.front().indices; }
};

Sum operator+(Sum left, const Sum& right);
Sum operator-(Sum left, const Sum& right);
Sum operator*(double factor, Sum sum);

/// A weighted sum of index permutations, each a sequence of exchanges.
struct Permutations {
  struct Weighted {
    std::vector<Exchange> exchanges;
    double weight = 1;
    [[nodiscard]] Indices applied_to(Indices indices) const;
  };
  std::vector<Weighted> terms{Weighted{}};

  [[nodiscard]] bool is_identity() const;
};

/// x + (x with `from` and `to` exchanged)
Permutations P(Indices from, Indices to);
/// x - (x with p and q exchanged)
Permutations P(const Index& p, const Index& q);
Permutations operator*(const Permutations& outer, const Permutations& inner);
Sum operator*(const Permutations& permutations, const Sum& sum);

/// The block lower triangle of a symmetric matrix, its diagonal blocks halved, so that M = lower(M) + lower(M)^T.
/// Its rows must be the summed indices of the product that it ends.
struct LowerTriangle {
  Term matrix;
  Exchange transposition;
};
inline LowerTriangle lower(Term matrix, Indices rows, Indices columns) {
  return {std::move(matrix), {std::move(rows), std::move(columns)}};
}

/// permutations(left * right), summed over the letters that both have.
struct Product {
  Sum left, right;
  Permutations permutations;
  std::optional<Exchange> triangular;  ///< The rows and columns of `right`, if it is a LowerTriangle.
};

Product operator*(Sum left, Sum right);
Product operator*(Sum left, LowerTriangle right);
Product operator*(const Permutations& permutations, Product product);

/// A sum of orbital energies and a constant.
struct Denominator {
  struct Level {
    std::shared_ptr<const std::vector<double>> energies;
    Index index;
    double sign = 1;
  };
  std::vector<Level> levels;
  double constant = 0;
};

Denominator operator+(Denominator left, const Denominator& right);
Denominator operator-(Denominator left, const Denominator& right);
Denominator operator+(Denominator left, double constant);

/// Orbital energies by coordinate, whole on every rank. Copies share their values, which may be set after recording.
class Levels {
 public:
  Denominator operator()(const Index& index) const { return {{{energies_, index}}}; }
  [[nodiscard]] std::vector<double>& values() const { return *energies_; }

 private:
  std::shared_ptr<std::vector<double>> energies_ = std::make_shared<std::vector<double>>();
};

/// Element by element.
struct Quotient {
  Sum numerator;
  Denominator denominator;
};
inline Quotient operator/(Sum numerator, Denominator denominator) {
  return {std::move(numerator), std::move(denominator)};
}

/// A number that a program computes, equal on all ranks. Copies share it.
class Scalar {
 public:
  explicit Scalar(std::string name) : name_(std::move(name)) {}
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] double& value() const { return *value_; }

 private:
  std::string name_;
  std::shared_ptr<double> value_ = std::make_shared<double>(0);
};

}  // namespace torcc
