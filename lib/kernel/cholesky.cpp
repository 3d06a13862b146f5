#include "kernel/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <span>

#include "kernel/gemm.hpp"

namespace torcc {
namespace {

/// Pivots are chosen a batch at a time among this many candidates, so that nearly all the work is in GEMM.
constexpr Size batch_candidates = 256;
/// A pivot far below the largest diagonal element would magnify errors.
constexpr double least_pivot_ratio = 0.03;
constexpr Size band_rows = 128;
constexpr Size probes = 16;

/// The places of the largest elements above `floor`.
std::vector<Size> candidates(const std::vector<double>& diagonal, double floor) {
  std::vector<Size> places;
  for (Size p = 0; p < std::ssize(diagonal); ++p) {
    if (diagonal[p] > floor) places.push_back(p);
  }
  std::ranges::stable_sort(places, [&](Size p, Size q) { return diagonal[p] > diagonal[q]; });
  places.resize(std::min(std::ssize(places), batch_candidates));
  return places;
}

Matrix columns_of(const CholeskyVectors& vectors, const std::vector<Size>& places) {
  Matrix columns(vectors.count, std::ssize(places));
  for (Size k = 0; k < columns.rows; ++k) {
    for (Size c = 0; c < columns.columns; ++c) columns(k, c) = vectors.row(k)[places[c]];
  }
  return columns;
}

/// A - L^T L among the given rows and columns.
Matrix remainder_among(const double* matrix, const CholeskyVectors& vectors, const std::vector<Size>& places) {
  const Size size = std::ssize(places);
  Matrix block(size, size);
  for (Size p = 0; p < size; ++p) {
    for (Size q = 0; q < size; ++q) block(p, q) = matrix[packed(places[p], places[q])];
  }
  const Matrix columns = columns_of(vectors, places);
  gemm(size, size, vectors.count, -1, view(columns).transpose(), view(columns), 1, view(block));
  return block;
}

struct Batch {
  std::vector<Size> pivots;
  Matrix triangle;  ///< Lower: the Cholesky factor of the remainder among the pivots.
};

/// Decomposes the candidates' own block of the remainder, while a diagonal element is above `floor`.
Batch choose_pivots(const Matrix& block, const std::vector<Size>& places, const std::vector<double>& all_diagonal,
                    double floor) {
  const Size size = block.rows;
  std::vector<double> diagonal(size);
  std::ranges::transform(places, diagonal.begin(), [&](Size place) { return all_diagonal[place]; });
  Matrix lower(size, size);
  Batch batch{{}, Matrix(size, size)};
  for (Size k = 0; k < size; ++k) {
    const Size pivot = std::ranges::max_element(diagonal) - diagonal.begin();
    if (!(diagonal[pivot] > floor)) break;
    const double root = std::sqrt(diagonal[pivot]);
    const double* pivot_row = &lower(pivot, 0);
    for (Size p = 0; p < size; ++p) {
      lower(p, k) = (block(pivot, p) - std::transform_reduce(pivot_row, pivot_row + k, &lower(p, 0), 0.0)) / root;
      diagonal[p] -= lower(p, k) * lower(p, k);
    }
    diagonal[pivot] = 0;
    std::copy_n(pivot_row, k, &batch.triangle(k, 0));
    batch.triangle(k, k) = root;
    batch.pivots.push_back(places[pivot]);
  }
  return batch;
}

/// Forward substitution: overwrites the rows in `range` with the solution of triangle X = rows.
void solve(const Matrix& triangle, Range range, double* rows, Size length) {
  double* first = rows + range.begin * length;
  if (range.size() == 1) {
    const double scale = 1 / triangle(range.begin, range.begin);
    for (Size p = 0; p < length; ++p) first[p] *= scale;
    return;
  }
  const Size middle = range.begin + range.size() / 2;
  solve(triangle, {range.begin, middle}, rows, length);
  gemm(range.end - middle, length, middle - range.begin, -1, view(triangle).from(middle, range.begin), {first, length},
       1, {rows + middle * length, length});
  solve(triangle, {middle, range.end}, rows, length);
}

void append(const double* matrix, const Batch& batch, CholeskyVectors& vectors, std::vector<double>& diagonal) {
  const Size count = std::ssize(batch.pivots);
  const Size length = vectors.length;
  double* rows = vectors.row(vectors.count);
  for (Size k = 0; k < count; ++k) {
    for (Size p = 0; p < length; ++p) rows[k * length + p] = matrix[packed(batch.pivots[k], p)];
  }
  const Matrix columns = columns_of(vectors, batch.pivots);
  gemm(count, length, vectors.count, -1, view(columns).transpose(), {vectors.row(0), length}, 1, {rows, length});
  solve(batch.triangle, {0, count}, rows, length);
  for (Size k = 0; k < count; ++k) {
    for (Size p = 0; p < length; ++p) diagonal[p] -= rows[k * length + p] * rows[k * length + p];
  }
  for (const Size pivot : batch.pivots) diagonal[pivot] = 0;
  vectors.count += count;
}

/// (A - L^T L) X for a random X within [-1, 1], which costs far less than the remainder itself.
Matrix probed_remainder(const double* matrix, const CholeskyVectors& vectors) {
  const Size size = vectors.length;
  Matrix x(size, probes);
  std::mt19937_64 random(1);
  for (double& element : x.values) element = std::uniform_real_distribution(-1.0, 1.0)(random);
  const MatrixView factor{vectors.row(0), size};
  Matrix half(vectors.count, probes);
  Matrix image(size, probes);
  gemm(vectors.count, probes, size, 1, factor, view(x), 0, view(half));
  gemm(size, probes, vectors.count, -1, factor.transpose(), view(half), 0, view(image));
  Matrix band(band_rows, size);  // Rows of the lower triangle, and half of the diagonal.
  in_pieces(size, band_rows, [&](Range rows) {
    for (Size p = rows.begin; p < rows.end; ++p) {
      std::copy_n(matrix + triangle(p), p + 1, &band(p - rows.begin, 0));
      band(p - rows.begin, p) /= 2;
    }
    gemm(rows.size(), probes, rows.end, 1, view(band), view(x), 1, view(image).from(rows.begin, 0));
    gemm(rows.end, probes, rows.size(), 1, view(band).transpose(), view(x).from(rows.begin, 0), 1, view(image));
  });
  return image;
}

}  // namespace

std::optional<CholeskyVectors> pivoted_cholesky(const double* matrix, Size size, double tolerance, Size most_vectors) {
  most_vectors = std::clamp<Size>(most_vectors, 0, size);
  CholeskyVectors vectors{0, size, Buffer(most_vectors * size * real_bytes)};
  std::vector<double> diagonal(size);
  for (Size p = 0; p < size; ++p) diagonal[p] = matrix[packed(p, p)];
  while (true) {
    const auto [least, largest] = std::ranges::minmax(diagonal);
    const double floor = std::max({tolerance, -least, least_pivot_ratio * largest});
    const std::vector<Size> places = candidates(diagonal, floor);
    if (places.empty()) return vectors;
    const Batch batch = choose_pivots(remainder_among(matrix, vectors, places), places, diagonal, floor);
    if (vectors.count + std::ssize(batch.pivots) > most_vectors) return std::nullopt;
    append(matrix, batch, vectors, diagonal);
  }
}

std::optional<Remainder> largest_remainder(const double* matrix, const CholeskyVectors& vectors, double negligible) {
  const Matrix probed = probed_remainder(matrix, vectors);
  const MatrixView factor{vectors.row(0), vectors.length};
  std::optional<Remainder> largest;
  in_pieces(vectors.length, band_rows, [&](Range rows) {
    const auto images = std::span(probed.values).subspan(rows.begin * probes, rows.size() * probes);
    if (std::ranges::all_of(images, [&](double image) { return std::abs(image) < negligible / 10; })) return;
    Matrix band(rows.size(), rows.end);
    gemm(rows.size(), rows.end, vectors.count, 1, factor.from(0, rows.begin).transpose(), factor, 0, view(band));
    for (Size p = rows.begin; p < rows.end; ++p) {
      for (Size q = 0; q <= p; ++q) {
        const double magnitude = std::abs(matrix[triangle(p) + q] - band(p - rows.begin, q));
        if (magnitude <= (largest ? largest->magnitude : negligible)) continue;
        largest = {std::isnan(magnitude) ? std::numeric_limits<double>::infinity() : magnitude, p, q};
      }
    }
  });
  return largest;
}

}  // namespace torcc
