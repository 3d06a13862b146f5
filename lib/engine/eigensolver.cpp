#include "engine/eigensolver.hpp"

#include <algorithm>

#include <cmath>

#include "core/buffer.hpp"
#include "core/within.hpp"
#include "engine/blacs.hpp"

extern "C" {
void dsyevd_(const char*, const char*, const int*, double*, const int*, double*, double*, const int*, int*, const int*,
             int*, std::size_t, std::size_t);
void pdsyevd_(const char*, const char*, const int*, double*, const int*, const int*, const int*, double*, double*,
              const int*, const int*, const int*, double*, const int*, int*, const int*, int*, std::size_t,
              std::size_t);
}

namespace torcc {
namespace {

constexpr Size largest_block = 64;

/// LAPACK's documented need, and room for its blocked reduction.
Size lapack_work(Size order) { return 2 * order * order + (largest_block + 6) * order + 1; }

/// A matrix that this rank diagonalises whole.
class WholeProblem {
 public:
  explicit WholeProblem(const Eigenproblem& problem)
      : problem_(&problem), matrix_(problem.order * problem.order * real_bytes), values_(problem.order) {
    const Range all{0, problem.order};
    if (!all.empty()) problem.read(all, all, {matrix_.as<double>(), static_cast<std::size_t>(all.end * all.end)});
  }

  /// May run on any thread.
  void solve() {
    if (values_.empty()) return;
    const int order = blas_integer(problem_->order);
    const int reals = blas_integer(lapack_work(order));
    const int integers = 5 * order + 3;
    const Buffer work(reals * real_bytes);
    std::vector<int> integer_work(integers);
    dsyevd_("V", "L", &order, matrix_.as<double>(), &order, values_.data(), work.as<double>(), &reals,
            integer_work.data(), &integers, &info_, 1, 1);
  }

  [[nodiscard]] Eigensystem result() const {
    const Size order = problem_->order;
    if (info_ != 0) fail(Status::failed, "LAPACK's dsyevd failed on a matrix of order {} (info = {})", order, info_);
    const Size first = problem_->unwanted(values_);
    Eigensystem system{{values_.begin() + first, values_.end()}, Matrix(order - first, order)};
    std::copy_n(matrix_.as<double>() + first * order, system.vectors.values.size(), system.vectors.values.begin());
    return system;
  }

 private:
  const Eigenproblem* problem_;
  Buffer matrix_;
  std::vector<double> values_;
  int info_ = 0;
};

/// The edge of ScaLAPACK's blocks: small enough to spread a matrix evenly.
int block_edge(Size order) { return blas_integer(std::clamp<Size>(order / 16, 4, largest_block)); }

/// Nearly square, and with no more ranks than there are blocks.
struct GridShape {
  int rows, columns;
  GridShape(Size order, int ranks) {
    const int blocks = blas_integer(std::max<Size>(ceil_div(order, block_edge(order)), 1));
    rows = std::min(static_cast<int>(std::sqrt(ranks)), blocks);
    columns = std::min(ranks / rows, blocks);
  }
};

/// The rows, or columns, that one place of a grid's side holds.
std::vector<Range> cyclic_blocks(Size order, int places, int place) {
  const Size block = block_edge(order);
  std::vector<Range> blocks;
  for (Size begin = Size{place} * block; begin < order; begin += Size{places} * block) {
    blocks.push_back({begin, std::min(begin + block, order)});
  }
  return blocks;
}

Size extent(const std::vector<Range>& blocks) {
  return blocks.empty() ? 0 : (std::ssize(blocks) - 1) * blocks.front().size() + blocks.back().size();
}

/// pdsyevd asks for too little on small matrices, and then returns wrong vectors with no error.
Size work_margin(Size order, Size rows, Size columns) {
  return (rows + columns + 2 * block_edge(order)) * block_edge(order) + 2 * order;
}

/// A matrix dealt block-cyclically over a grid of ranks. Ranks beyond the grid hold nothing.
class SpreadProblem {
 public:
  SpreadProblem(const World& world, const Eigenproblem& problem)
      : SpreadProblem(world, problem, {problem.order, world.size()}) {}
  SpreadProblem(const World& world, const Eigenproblem& problem, const GridShape& grid)
      : order_(problem.order), blacs_(world, grid.rows, grid.columns) {
    if (world.rank() >= grid.rows * grid.columns) return;
    rows_ = cyclic_blocks(order_, grid.rows, world.rank() / grid.columns);
    columns_ = cyclic_blocks(order_, grid.columns, world.rank() % grid.columns);
    matrix_ = Buffer(extent(rows_) * extent(columns_) * real_bytes);
    vectors_ = Buffer(matrix_.bytes());
    fill(problem);
  }

  /// Returns ScaLAPACK's info.
  int solve(std::vector<double>& values) const {
    if (rows_.empty()) return 0;
    double reals = 0;
    int integers = 0;
    if (const int info = call(values, &reals, -1, &integers, -1); info != 0) return info;
    const Size padded = static_cast<Size>(reals) + work_margin(order_, extent(rows_), extent(columns_));
    const Buffer work(padded * real_bytes);
    std::vector<int> integer_work(integers);
    return call(values, work.as<double>(), blas_integer(padded), integer_work.data(), integers);
  }

  /// This rank's part of the eigenvectors from `first` on, and zeros elsewhere.
  [[nodiscard]] Matrix vectors_from(Size first) const {
    Matrix vectors(order_ - first, order_);
    for_each_block([&](Range rows, Range columns, Size offset) {
      for (Size column = std::max(columns.begin, first); column < columns.end; ++column) {
        std::copy_n(vectors_.as<double>() + offset + (column - columns.begin) * extent(rows_), rows.size(),
                    &vectors(column - first, rows.begin));
      }
    });
    return vectors;
  }

 private:
  /// `use` also gets the block's offset in the local, column-major array.
  void for_each_block(const std::function<void(Range, Range, Size)>& use) const {
    for (Size column = 0; column < std::ssize(columns_); ++column) {
      for (Size row = 0; row < std::ssize(rows_); ++row) {
        use(rows_[row], columns_[column], (column * extent(rows_) + row) * block_edge(order_));
      }
    }
  }

  void fill(const Eigenproblem& problem) const {
    std::vector<double> part;
    for_each_block([&](Range rows, Range columns, Size offset) {
      part.resize(rows.size() * columns.size());
      problem.read(columns, rows, part);  // The transposed block by rows is this block by columns.
      for (Size column = 0; column < columns.size(); ++column) {
        std::copy_n(&part[column * rows.size()], rows.size(), matrix_.as<double>() + offset + column * extent(rows_));
      }
    });
  }

  int call(std::vector<double>& values, double* work, int reals, int* integer_work, int integers) const {
    const int order = blas_integer(order_);
    const int one = 1;
    const int block = block_edge(order_);
    const std::array<int, 9> descriptor = blacs_.descriptor(order, order, block, block, extent(rows_));
    int info = 0;
    pdsyevd_("V", "L", &order, matrix_.as<double>(), &one, &one, descriptor.data(), values.data(),
             vectors_.as<double>(), &one, &one, descriptor.data(), work, &reals, integer_work, &integers, &info, 1, 1);
    return info;
  }

  Size order_;
  BlacsGrid blacs_;
  std::vector<Range> rows_, columns_;
  Buffer matrix_, vectors_;
};

Eigensystem diagonalize_spread(const World& world, const Eigenproblem& problem) {
  const SpreadProblem spread(world, problem);
  std::vector<double> values(problem.order);
  if (world.any(spread.solve(values) != 0)) {
    fail(Status::failed, "ScaLAPACK's pdsyevd failed on a matrix of order {}", problem.order);
  }
  world.broadcast(values);
  const Size first = problem.unwanted(values);
  Eigensystem system{{values.begin() + first, values.end()}, spread.vectors_from(first)};
  world.sum(system.vectors.values);
  return system;
}

void broadcast(const World& world, Eigensystem& system, Size order, int root) {
  world.broadcast(system.values, root);
  world.broadcast(system.vectors.values, root);
  system.vectors.rows = std::ssize(system.values);
  system.vectors.columns = order;
}

}  // namespace

Eigenproblem block_problem(Engine& engine, const Tensor& tensor, Range block,
                           decltype(Eigenproblem::unwanted) unwanted) {
  const auto read = [&engine, tensor, block](Range rows, Range columns, std::span<double> values) {
    engine.read(tensor, {within(block, rows), within(block, columns)}, values);
  };
  return {block.size(), read, std::move(unwanted)};
}

Eigenproblem matrix_problem(const Matrix& matrix) {
  return {matrix.rows, [&matrix](Range rows, Range columns, std::span<double> values) {
            for (Size row = 0; row < rows.size(); ++row) {
              std::copy_n(&matrix.values[(rows.begin + row) * matrix.columns + columns.begin], columns.size(),
                          &values[row * columns.size()]);
            }
          }};
}

Eigenproblem restricted(const Eigenproblem& problem, const std::vector<Size>& chosen) {
  const auto read = [read_whole = problem.read, chosen](Range rows, Range columns, std::span<double> values) {
    const Range span{chosen[columns.begin], chosen[columns.end - 1] + 1};
    std::vector<double> strip(largest_block * span.size());
    Range in_strip;
    auto value = values.begin();
    for (const Size row : std::span(chosen).subspan(rows.begin, rows.size())) {
      if (row >= in_strip.end) {
        in_strip = {row, std::min(row + largest_block, chosen[rows.end - 1] + 1)};
        read_whole(in_strip, span, std::span(strip).first(in_strip.size() * span.size()));
      }
      const double* line = &strip[(row - in_strip.begin) * span.size()];
      for (Size column = columns.begin; column < columns.end; ++column) *value++ = line[chosen[column] - span.begin];
    }
  };
  return {std::ssize(chosen), read, problem.unwanted};
}

std::vector<Eigensystem> diagonalize(const std::vector<Eigenproblem>& problems) {
  std::vector<WholeProblem> whole(problems.begin(), problems.end());
  // LAPACK gains little from threads on a small matrix, so each thread takes whole ones.
#pragma omp parallel for schedule(dynamic) if (whole.size() > 1)
  for (std::size_t n = 0; n < whole.size(); ++n) whole[n].solve();
  std::vector<Eigensystem> systems(whole.size());
  std::ranges::transform(whole, systems.begin(), &WholeProblem::result);
  return systems;
}

std::vector<Eigensystem> diagonalize(const World& world, const std::vector<Eigenproblem>& problems) {
  const auto is_large = [](const Eigenproblem& problem) { return problem.order >= least_distributed_order(); };
  const auto owner = [&](Size n) { return static_cast<int>(n % world.size()); };
  std::vector<Eigenproblem> mine(problems.size());  // Those of other ranks stay empty.
  for (Size n = 0; n < std::ssize(problems); ++n) {
    if (!is_large(problems[n]) && owner(n) == world.rank()) mine[n] = problems[n];
  }
  std::vector<Eigensystem> systems;
  world.agree([&] { systems = diagonalize(mine); });
  for (Size n = 0; n < std::ssize(problems); ++n) {
    if (is_large(problems[n])) {
      systems[n] = diagonalize_spread(world, problems[n]);
    } else {
      broadcast(world, systems[n], problems[n].order, owner(n));
    }
  }
  return systems;
}

Size eigensolver_bytes(Size order, Size count, int ranks) {
  const Size small = std::min(order, least_distributed_order() - 1);
  const Size dealt = ceil_div(count, ranks) * (small * small + lapack_work(small));
  if (small == order) return dealt * real_bytes;
  const GridShape grid(order, ranks);
  const Size rows = extent(cyclic_blocks(order, grid.rows, 0));
  const Size columns = extent(cyclic_blocks(order, grid.columns, 0));
  // The matrix, its vectors and a workspace of twice their size.
  return std::max(dealt, 4 * rows * columns + 8 * order + 2 * work_margin(order, rows, columns)) * real_bytes;
}

Size& least_distributed_order() {
  static Size order = 1024;
  return order;
}

}  // namespace torcc
