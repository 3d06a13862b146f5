#include "orbitals/adaptation.hpp"

#include <cmath>
#include <numeric>

namespace torcc {
namespace {

/// Eh. The sum of the eigenvalues that an irrep may drop, which bounds the change of its integrals.
constexpr double dropped_weight = 1e-10;
constexpr Size real_bytes = sizeof(double);

Space auxiliary_space(Size size) { return {{{size}}, 128}; }
Space pair_space(Size size) { return {{{size}}, 1024}; }
Index pair_index(const Tensor& factors) { return {'x', factors.shape().space(1)}; }
bool is_empty(const Tensor& tensor) { return volume(whole(tensor)) == 0; }

Size negligible_count(const std::vector<double>& ascending) {
  Size count = 0;
  for (double sum = 0; count < std::ssize(ascending) && (sum += ascending[count]) <= dropped_weight;) ++count;
  return count;
}

void append(std::vector<Tensor>& held, std::span<const Tensor> tensors) {
  held.insert(held.end(), tensors.begin(), tensors.end());
}

}  // namespace

Adaptation::Adaptation(const IntegralsHeader& header, const Labels& labels)
    : orbitals_(header.orbitals),
      auxiliary_(auxiliary_space(header.auxiliary)),
      pairs_(labels.irreps.begin(), labels.irreps.end()) {
  for (const Pairs& pairs : pairs_) {
    for (int irrep = 0; irrep < irrep_count; ++irrep) {
      const Size count = std::ssize(pairs.columns(irrep));
      pair_counts_[irrep] += count;
      sorted_.tensors.emplace_back(fmt::format("C{}", irrep), Indices{{'Q', auxiliary_}, {'x', pair_space(count)}});
    }
  }
  record_gram_matrices();
}

void Adaptation::record_gram_matrices() {
  const Program& eq = gram_program_;
  Sum earlier;
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    const Index Q{'Q', pair_counts_[irrep] > 0 ? auxiliary_ : auxiliary_space(0)};
    const Index R{'R', Q.space};
    const Tensor& G = grams_[irrep] = Tensor(fmt::format("G{}", irrep), {Q, R}, {symmetric({Q}, {R})});
    if (is_empty(G)) continue;
    for (int spin = 0; spin < std::ssize(pairs_); ++spin) {
      const Tensor& C = sorted_.at(spin, irrep);
      const Index x = pair_index(C);
      if (!is_empty(C)) eq(G(Q, R)) += C(Q, x) * C(R, x);
    }
    // The squared norm of the integrals between the pairs of two irreps is the trace of their Gram matrices' product.
    if (!earlier.terms.empty()) eq(forbidden_) += G(Q, R) * earlier;
    earlier.terms.push_back(G(Q, R));
  }
}

Stage Adaptation::gram_stage(int ranks) const {
  Stage stage{"symmetry labels", sorted_.tensors, {gram_program_}};
  append(stage.held, grams_);
  const Size sorting = 2 * Batch::bytes(orbitals_, triangle(orbitals_));
  const Size order = auxiliary_.size();
  const Size diagonalizing = eigensolver_bytes(order, irrep_count, ranks) + order * order * real_bytes;
  stage.own_bytes = std::max(sorting, diagonalizing);
  return stage;
}

void Adaptation::take(Engine& engine, int spin, Range rows, std::span<const double> values, const Batch& room) const {
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    const std::vector<Size>& columns = pairs_[spin].columns(irrep);
    const Size count = std::ssize(columns);
    if (count == 0) continue;
    const std::span<double> sorted = room.first(rows.size() * count);
#pragma omp parallel for
    for (Size row = 0; row < rows.size(); ++row) {
      const double* from = &values[row * triangle(orbitals_)];
      for (Size x = 0; x < count; ++x) sorted[row * count + x] = from[columns[x]];
    }
    engine.write(sorted_.at(spin, irrep), {rows, {0, count}}, sorted);
  }
}

double Adaptation::forbidden_norm(Engine& engine) const {
  engine.synchronize();
  engine.run(gram_program_, Precision::fp64);
  return std::sqrt(std::max(forbidden_.value(), 0.0));
}

std::vector<Eigensystem> Adaptation::combinations(const World& world, Engine& engine) const {
  std::vector<Eigenproblem> problems;
  for (const Tensor& gram : grams_) {
    const auto read = [&](Range rows, Range columns, std::span<double> values) {
      engine.read(gram, {rows, columns}, values);
    };
    problems.push_back({gram.shape().space(0).size(), read, negligible_count});
  }
  std::vector<Eigensystem> systems = diagonalize(world, problems);
  engine.synchronize();
  return systems;
}

FactorBlocks Adaptation::adapt(const World& world, Engine& engine, const std::vector<Eigensystem>& combinations) const {
  std::array<Size, irrep_count> counts{};
  for (int irrep = 0; irrep < irrep_count; ++irrep) counts[irrep] = combinations[irrep].vectors.rows;
  const Projection planned = projection(counts);
  engine.enter(planned.stage);
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    const Range rows = share(counts[irrep], world.size(), world.rank());
    const Size length = auxiliary_.size();
    const auto mine = std::span(combinations[irrep].vectors.values).subspan(rows.begin * length, rows.size() * length);
    if (!mine.empty()) engine.write(planned.combinations[irrep], {rows, {0, length}}, mine);
  }
  engine.synchronize();
  engine.run(planned.stage.programs.front(), Precision::fp64);
  return planned.adapted;
}

Adaptation::Projection Adaptation::projection(const std::array<Size, irrep_count>& counts) const {
  const Program eq("projection");
  Projection planned{{}, sorted_, {"adapted factors", sorted_.tensors, {eq}}};
  const Index Q{'Q', auxiliary_};
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    const Index R{'R', auxiliary_space(counts[irrep])};
    const Tensor& U = planned.combinations.emplace_back(fmt::format("U{}", irrep), Indices{R, Q});
    for (int spin = 0; spin < std::ssize(pairs_); ++spin) {
      const Tensor& C = sorted_.at(spin, irrep);
      const Index x = pair_index(C);
      const Tensor& A = planned.adapted.tensors[spin * irrep_count + irrep] = Tensor(fmt::format("A{}", irrep), {R, x});
      if (!is_empty(A)) eq(A(R, x)) = U(R, Q) * C(Q, x);
    }
    planned.stage.own_bytes += volume(whole(U)) * real_bytes;
  }
  append(planned.stage.held, planned.combinations);
  append(planned.stage.held, planned.adapted.tensors);
  return planned;
}

std::array<Size, irrep_count> Adaptation::estimated_counts() const {
  const Size all_pairs = std::accumulate(pair_counts_.begin(), pair_counts_.end(), Size{0});
  std::array<Size, irrep_count> counts{};
  std::ranges::transform(pair_counts_, counts.begin(),
                         [&](Size pairs) { return std::min(pairs, ceil_div(auxiliary_.size() * pairs, all_pairs)); });
  return counts;
}

}  // namespace torcc
