#include "tensor/program.hpp"

#include <cmath>

#include "core/error.hpp"

namespace torcc {
namespace {

std::string text(const Term& term) { return fmt::format("{}[{}]", term.tensor.name(), letters(term.indices)); }

std::string text(const Sum& sum) {
  std::string words;
  for (const Term& term : sum.terms) {
    if (term.coefficient < 0) words += words.empty() ? "-" : " - ";
    if (term.coefficient >= 0 && !words.empty()) words += " + ";
    if (std::abs(term.coefficient) != 1) words += fmt::format("{:g} ", std::abs(term.coefficient));
    words += text(term);
  }
  return words;
}

std::string factor(const Sum& sum) { return sum.terms.size() > 1 ? "(" + text(sum) + ")" : text(sum); }

std::string text(const Product& product) {
  return fmt::format("{}{} {}{}", product.permutations.is_identity() ? "" : "P ", factor(product.left),
                     product.triangular ? "lower " : "", factor(product.right));
}

void add_stored(const Sum& sum, std::vector<Tensor>& tensors) {
  for (const Term& term : sum.terms) {
    if (const Product* definition = term.tensor.definition()) {
      tensors.push_back(definition->left.terms[0].tensor);
      tensors.push_back(definition->right.terms[0].tensor);
    } else {
      tensors.push_back(term.tensor);
    }
  }
}

bool has(const Sum& sum, const Index& index) { return position(sum.indices(), index) >= 0; }

}  // namespace

std::string Line::text() const {
  const char* assign = accumulates ? "+=" : "=";
  if (const auto* dot = std::get_if<DotLine>(&operation)) {
    return fmt::format("{} {} {} {}", dot->result.name(), assign, factor(dot->left), factor(dot->right));
  }
  if (const auto* line = std::get_if<ProductLine>(&operation)) {
    return fmt::format("{} {} {}", torcc::text(line->result), assign, torcc::text(line->product));
  }
  const auto& line = std::get<SumLine>(operation);
  return fmt::format("{} {} {}", torcc::text(line.result), assign,
                     line.denominator ? factor(line.sum) + " / gap" : torcc::text(line.sum));
}

std::optional<Term> Line::written() const {
  if (const auto* line = std::get_if<SumLine>(&operation)) return line->result;
  if (const auto* line = std::get_if<ProductLine>(&operation)) return line->result;
  return std::nullopt;
}

std::vector<Tensor> Line::read() const {
  std::vector<Tensor> tensors;
  if (const auto* dot = std::get_if<DotLine>(&operation)) {
    add_stored(dot->left, tensors);
    add_stored(dot->right, tensors);
  } else if (const auto* line = std::get_if<ProductLine>(&operation)) {
    add_stored(line->product.left, tensors);
    add_stored(line->product.right, tensors);
  } else {
    add_stored(std::get<SumLine>(operation).sum, tensors);
  }
  return tensors;
}

std::vector<Tensor> Line::tensors() const {
  std::vector<Tensor> all = read();
  if (const auto result = written()) all.push_back(result->tensor);
  return all;
}

void Program::Target::operator=(const Quotient& quotient) const {  // NOLINT(*-unconventional-assign-operator)
  record(quotient.numerator, false);
  std::get<SumLine>(lines_->back().operation).denominator = quotient.denominator;
}

void Program::Target::operator-=(Product product) const {
  product.left = -1.0 * std::move(product.left);
  record(product, true);
}

void Program::Target::record(const Sum& sum, bool accumulates) const {
  const Term& result = std::get<Term>(result_);
  TORCC_ASSERT(result.indices.size() == sum.indices().size());
  for (const Index& index : result.indices) TORCC_ASSERT(has(sum, index));
  for (const Term& term : sum.terms) TORCC_ASSERT(term.tensor.definition() == nullptr);
  lines_->push_back({SumLine{result, sum}, accumulates});
}

void Program::Target::record(const Product& product, bool accumulates) const {
  const Term* result = std::get_if<Term>(&result_);
  const Indices free = result != nullptr ? result->indices : Indices{};
  // Each letter stands in exactly two of the result and the operands.
  for (const Indices* indices : {&free, &product.left.indices(), &product.right.indices()}) {
    for (const Index& index : *indices) {
      TORCC_ASSERT((position(free, index) >= 0) + has(product.left, index) + has(product.right, index) == 2);
    }
  }
  if (result != nullptr) return lines_->push_back({ProductLine{*result, product}, accumulates});
  TORCC_ASSERT(product.left.terms.size() == 1 && product.permutations.is_identity() && !product.triangular);
  lines_->push_back({DotLine{std::get<Scalar>(result_), product.left.terms[0], product.right}, accumulates});
}

}  // namespace torcc
