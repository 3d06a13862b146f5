#pragma once

#include <variant>

#include "tensor/expression.hpp"

namespace torcc {

/// result (+)= sum, or sum / denominator. The result may be a term of its own sum, with the same indices.
struct SumLine {
  Term result;
  Sum sum;
  std::optional<Denominator> denominator;
};

/// result (+)= product. The blocks written must not be read.
struct ProductLine {
  Term result;
  Product product;
};

/// result (+)= left * right, summed over all letters. `right` must have the symmetry of `left`.
struct DotLine {
  Scalar result;
  Term left;
  Sum right;
};

/// One recorded equation. Only the stored blocks of a result are computed, so the right-hand side, with the
/// permutations written on it, must have the result's symmetry.
struct Line {
  std::variant<SumLine, ProductLine, DotLine> operation;
  bool accumulates = false;

  /// As "R[iajb] += W[Qia] W[Qjb]".
  [[nodiscard]] std::string text() const;
  /// The result, or nothing for a DotLine.
  [[nodiscard]] std::optional<Term> written() const;
  /// Stored tensors on the right-hand side, those behind defined ones included.
  [[nodiscard]] std::vector<Tensor> read() const;
  /// Those, and the result.
  [[nodiscard]] std::vector<Tensor> tensors() const;
};

/// Equations, recorded once and run many times: `eq(C(i,j)) += A(i,k) * B(k,j)`. Copies name the same program.
class Program {
 public:
  class Target {
   public:
    Target(std::vector<Line>& lines, std::variant<Term, Scalar> result) : lines_(&lines), result_(std::move(result)) {}
    // NOLINTBEGIN(*-unconventional-assign-operator): these record a line and assign nothing.
    void operator=(const Sum& sum) const { record(sum, false); }
    void operator=(const Product& product) const { record(product, false); }
    void operator=(const Quotient& quotient) const;
    // NOLINTEND(*-unconventional-assign-operator)
    void operator+=(const Sum& sum) const { record(sum, true); }
    void operator+=(const Product& product) const { record(product, true); }
    void operator-=(const Sum& sum) const { record(-1.0 * sum, true); }
    void operator-=(Product product) const;

   private:
    void record(const Sum& sum, bool accumulates) const;
    void record(const Product& product, bool accumulates) const;

    std::vector<Line>* lines_;
    std::variant<Term, Scalar> result_;
  };

  /// An interruptible program may be abandoned between or within lines, leaving its results undefined.
  enum class Interruptible { no, yes };
  explicit Program(std::string name, Interruptible interruptible = Interruptible::no)
      : name_(std::move(name)), interruptible_(interruptible) {}

  Target operator()(Term result) const { return {*lines_, std::move(result)}; }
  Target operator()(Scalar result) const { return {*lines_, std::move(result)}; }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool interruptible() const { return interruptible_ == Interruptible::yes; }
  [[nodiscard]] const std::vector<Line>& lines() const { return *lines_; }
  bool operator==(const Program& other) const { return lines_ == other.lines_; }

 private:
  std::string name_;
  Interruptible interruptible_;
  std::shared_ptr<std::vector<Line>> lines_ = std::make_shared<std::vector<Line>>();
};

/// A part of a job, declared before any data exists so that its memory can be planned.
struct Stage {
  std::string name;
  /// The tensors that live through the stage. Any other tensor of a program is an intermediate of that program.
  std::vector<Tensor> held;
  std::vector<Program> programs;
  /// Whether programs will run in fp32 as well as in fp64.
  bool mixed = false;
  /// What the caller allocates for itself on each rank meanwhile.
  Size own_bytes = 0;
  /// Held tensors that the stage only reads, and of which each node gets a whole copy on entry.
  std::vector<Tensor> gathered;
};

}  // namespace torcc
