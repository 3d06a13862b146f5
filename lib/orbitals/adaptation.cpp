#include "orbitals/adaptation.hpp"

#include <cmath>
#include <numeric>

namespace torcc {
namespace {

/// Eh. The weight that an irrep may drop in rows, and again in eigenvalues. It bounds the change of its integrals.
constexpr double dropped_weight = 5e-11;
constexpr Size auxiliary_tile = 128, pair_tile = 1024;

/// A space whose segments run through the irreps, once or once for each spin.
struct IrrepSpace {
  Space space;
  std::vector<Range> ranges;

  IrrepSpace(std::span<const Size> sizes, Size tile) {
    std::vector<Segment> segments;
    Size end = 0;
    for (const Size size : sizes) {
      segments.push_back({size, 0, static_cast<int>(ranges.size() % irrep_count)});
      ranges.push_back({end, end + size});
      end += size;
    }
    space = Space(segments, tile);
  }
};

Size negligible_count(const std::vector<double>& ascending) {
  Size count = 0;
  for (double sum = 0; count < std::ssize(ascending); ++count) {
    sum += ascending[count];
    if (sum > dropped_weight) break;
  }
  return count;
}

/// The rows of a Gram matrix whose diagonal elements count. Where the file's auxiliary functions already have irreps,
/// as Cholesky vectors often do, these are few, and so is the cost of diagonalising.
std::vector<Size> weighty_rows(const World& world, Engine& engine, const Tensor& gram, Range block) {
  std::vector<double> diagonal(block.size());
  const Range mine = share(block.size(), world.size(), world.rank());
  for (Size row = mine.begin; row < mine.end; ++row) {
    const Range one = within(block, {row, row + 1});
    engine.read(gram, {one, one}, std::span(&diagonal[row], 1));
  }
  world.sum(diagonal);
  std::vector<Size> rows;
  for (Size row = 0; row < block.size(); ++row) {
    if (diagonal[row] * static_cast<double>(block.size()) > dropped_weight) rows.push_back(row);
  }
  return rows;
}

/// Puts the columns at `places` among `width`.
Matrix widened(const Matrix& narrow, const std::vector<Size>& places, Size width) {
  Matrix wide(narrow.rows, width);
  for (Size row = 0; row < narrow.rows; ++row) {
    for (Size column = 0; column < narrow.columns; ++column) wide(row, places[column]) = narrow(row, column);
  }
  return wide;
}

}  // namespace

Box FactorBlocks::box(int spin, int irrep, Range some) const {
  return {within(rows[irrep], some), columns[spin * irrep_count + irrep]};
}

Adaptation::Adaptation(const IntegralsHeader& header, const Labels& labels)
    : orbitals_(header.orbitals), auxiliary_(header.auxiliary), pairs_(labels.irreps.begin(), labels.irreps.end()) {
  std::vector<Size> column_counts;
  for (const Pairs& pairs : pairs_) {
    for (int irrep = 0; irrep < irrep_count; ++irrep) {
      pair_counts_[irrep] += column_counts.emplace_back(std::ssize(pairs.columns(irrep)));
    }
  }
  IrrepCounts row_counts{};
  std::ranges::transform(pair_counts_, row_counts.begin(), [&](Size pairs) { return pairs > 0 ? auxiliary_ : 0; });
  const IrrepSpace rows(row_counts, auxiliary_tile);
  const IrrepSpace columns(column_counts, pair_tile);

  const Index Q{'Q', rows.space}, R{'R', rows.space}, x{'x', columns.space};
  const Tensor C("C", {Q, x});
  sorted_ = {C, rows.ranges, columns.ranges};
  gram_ = Tensor("G", {Q, R}, {symmetric({Q}, {R})});
  gram_program_(gram_(Q, R)) = C(Q, x) * C(R, x);
}

Stage Adaptation::gram_stage(int ranks) const {
  Stage stage{"symmetry labels", {sorted_.tensor, gram_}, {gram_program_}};
  const Size sorting = 2 * Batch::bytes(orbitals_, triangle(orbitals_));
  const Size diagonalizing = eigensolver_bytes(auxiliary_, irrep_count, ranks) + auxiliary_ * auxiliary_ * real_bytes;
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
    engine.write(sorted_.tensor, sorted_.box(spin, irrep, rows), sorted);
  }
}

void Adaptation::form_gram_matrices(Engine& engine) const {
  engine.synchronize();
  engine.run(gram_program_, Precision::fp64);
}

/// The squared norm of the integrals between the pairs of two irreps is the trace of their Gram matrices' product.
double Adaptation::forbidden_norm(const World& world, Engine& engine) const {
  const Range mine = share(auxiliary_, world.size(), world.rank());
  double squares = 0;
  in_pieces(mine.size(), auxiliary_tile, [&](Range piece) {
    std::vector<double> part(piece.size() * auxiliary_);
    std::vector<double> earlier(part.size());
    for (const Range block : sorted_.rows) {
      if (block.empty()) continue;
      engine.read(gram_, {within(block, within(mine, piece)), block}, part);
      squares += std::inner_product(part.begin(), part.end(), earlier.begin(), 0.0);
      std::ranges::transform(part, earlier, earlier.begin(), std::plus());
    }
  });
  return std::sqrt(std::max(world.sum(squares), 0.0));
}

std::vector<Matrix> Adaptation::combinations(const World& world, Engine& engine) const {
  std::vector<std::vector<Size>> rows(irrep_count);
  std::vector<Eigenproblem> problems(irrep_count);
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    const Range block = sorted_.rows[irrep];
    rows[irrep] = weighty_rows(world, engine, gram_, block);
    problems[irrep] = restricted(block_problem(engine, gram_, block, negligible_count), rows[irrep]);
  }
  std::vector<Eigensystem> systems = diagonalize(world, problems);
  std::vector<Matrix> combinations(irrep_count);
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    combinations[irrep] = widened(std::exchange(systems[irrep].vectors, {}), rows[irrep], auxiliary_);
  }
  return combinations;
}

FactorBlocks Adaptation::adapt(const World& world, Engine& engine, const std::vector<Matrix>& combinations) const {
  IrrepCounts counts{};
  for (int irrep = 0; irrep < irrep_count; ++irrep) counts[irrep] = combinations[irrep].rows;
  const Projection planned = projection(counts);
  engine.enter(planned.stage);
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    const Range mine = share(counts[irrep], world.size(), world.rank());
    engine.write(planned.combinations, {within(planned.adapted.rows[irrep], mine), sorted_.rows[irrep]},
                 std::span(combinations[irrep].values).subspan(mine.begin * auxiliary_, mine.size() * auxiliary_));
  }
  engine.synchronize();
  engine.run(planned.stage.programs.front(), Precision::fp64);
  return planned.adapted;
}

Adaptation::Projection Adaptation::projection(const IrrepCounts& counts) const {
  const IrrepSpace rows(counts, auxiliary_tile);
  const Tensor& C = sorted_.tensor;
  const Index R{'R', rows.space}, Q{'Q', C.shape().space(0)}, x{'x', C.shape().space(1)};
  const Tensor U("U", {R, Q});
  const Tensor A("A", {R, x});
  const Program eq("projection");
  eq(A(R, x)) = U(R, Q) * C(Q, x);
  Stage stage{"adapted factors", {C, U, A}, {eq}};
  stage.own_bytes = rows.space.size() * auxiliary_ * real_bytes;
  return {U, {A, rows.ranges, sorted_.columns}, stage};
}

IrrepCounts Adaptation::estimated_counts() const {
  const Size all_pairs = std::accumulate(pair_counts_.begin(), pair_counts_.end(), Size{0});
  IrrepCounts counts{};
  std::ranges::transform(pair_counts_, counts.begin(),
                         [&](Size pairs) { return std::min(pairs, ceil_div(auxiliary_ * pairs, all_pairs)); });
  return counts;
}

}  // namespace torcc
