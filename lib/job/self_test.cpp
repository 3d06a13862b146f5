#include "job/self_test.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "comm/window.hpp"
#include "core/process.hpp"
#include "job/resources.hpp"
#include "kernel/blas_info.hpp"
#include "kernel/gemm.hpp"

namespace torcc {
namespace {

struct Product {
  Size m, n, k;
};
/// Sides that leave remainders in any kernel, on both sides of the size at which libraries start to pack.
constexpr auto products =
    std::to_array<Product>({{1, 1, 1}, {7, 5, 3}, {1, 93, 257}, {67, 45, 130}, {131, 197, 419}, {211, 223, 41}});

template <class Real>
struct RandomMatrix {
  RandomMatrix(Size rows, Size columns, bool transposed, std::mt19937& random)
      : values((rows + 3) * (columns + 3)), view{values.data(), (transposed ? rows : columns) + 3, transposed} {
    for (Real& value : values) value = std::uniform_real_distribution<Real>(-1, 1)(random);
  }
  [[nodiscard]] double at(Size row, Size column) const {
    return values[row * view.row_stride() + column * view.column_stride()];
  }

  std::vector<Real> values;
  MatrixView view;
};

template <class Real>
void check_product(const Product& product, int transposes, std::mt19937& random) {
  const auto [m, n, k] = product;
  const RandomMatrix<Real> a(m, k, (transposes & 1) != 0, random), b(k, n, (transposes & 2) != 0, random);
  const RandomMatrix<Real> c(m, n, false, random);
  const RandomMatrix<Real> before = c;
  const double alpha = -0.5, beta = transposes % 3 == 0 ? 0 : 1;
  gemm(m, n, k, alpha, a.view, b.view, beta, c.view);
  for (Size element = 0; element < m * n; ++element) {
    const Size row = element / n, column = element % n;
    double sum = beta * before.at(row, column);
    double magnitude = std::abs(sum);
    for (Size l = 0; l < k; ++l) {
      sum += alpha * a.at(row, l) * b.at(l, column);
      magnitude += std::abs(alpha * a.at(row, l) * b.at(l, column));
    }
    // No order of summation can be further off.
    const double bound = static_cast<double>(k + 2) * std::numeric_limits<Real>::epsilon() * magnitude;
    if (std::abs(c.at(row, column) - sum) <= bound) continue;
    fail(Status::failed,
         "the BLAS ({}) computes wrongly on {}: {} of sides {}, {} and {} gave {:.17g} for {:.17g}. Do not trust "
         "results from it; link another BLAS, or make it use another kernel",
         blas_name(), host_name(), sizeof(Real) == 4 ? "sgemm" : "dgemm", m, n, k, c.at(row, column), sum);
  }
}

/// An odd count, as some MPI libraries shift the data of such windows.
constexpr Size window_words = 300'001, word_bytes = sizeof(Size);
constexpr auto reads = std::to_array<Range>({{0, 1}, {1, 4}, {5, 1030}, {1031, window_words}});

Size word_of(int rank, Size place) { return place * 1'000'003 + rank + 1; }

std::vector<Size> words_of(int rank, Range places) {
  std::vector<Size> words;
  for (Size place = places.begin; place < places.end; ++place) words.push_back(word_of(rank, place));
  return words;
}

void expect(const World& world, bool is_right, const char* operation) {
  world.agree([&] {
    if (is_right) return;
    fail(
        Status::failed,
        "one-sided MPI is wrong on rank {} ({}): {} gave other data than were there. Do not trust results from several "
        "ranks; use another MPI library or transport",
        world.rank(), host_name(), operation);
  });
}

bool reads_right(const Window& window, int rank) {
  return std::ranges::all_of(reads, [&](Range places) {
    std::vector<Size> words(places.size());
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(words));
    if (const std::byte* near = window.address(rank)) {
      std::copy_n(near + places.begin * word_bytes, bytes.size(), bytes.begin());
    } else {
      Requests requests;
      window.get(rank, places.begin * word_bytes, bytes, requests);
      requests.wait();
    }
    return words == words_of(rank, places);
  });
}

void check_sums(const World& world) {
  constexpr Size turns = 8;
  const Window counter(world, word_bytes);
  Window::synchronize(world);
  std::vector<Size> drawn(turns);
  for (Size& ticket : drawn) ticket = counter.fetch_and_add(0, 0, 1);
  std::vector<Size> all = world.gather(drawn);
  std::ranges::sort(all);
  std::vector<Size> each_once(all.size());
  std::iota(each_once.begin(), each_once.end(), 0);
  expect(world, all == each_once, "an atomic sum");
}

}  // namespace

void check_blas(const World& world) {
  world.agree([] {
    std::mt19937 random(1);  // NOLINT(cert-msc*): the same test everywhere
    for (const Product& product : products) {
      for (int transposes = 0; transposes < 4; ++transposes) {
        check_product<double>(product, transposes, random);
        check_product<float>(product, transposes, random);
      }
    }
  });
}

void check_one_sided(const World& world) {
  const Window window(world, window_words * word_bytes);
  // Each rank fills the window of the one so far ahead, and then reads it.
  for (const int distance : std::set{1, world.most_ranks_on_a_node(), world.size() / 2}) {
    const int ahead = (world.rank() + distance) % world.size();
    const std::vector<Size> words = words_of(ahead, {0, window_words});
    std::fill_n(window.address(world.rank()), window_words * word_bytes, std::byte{});
    Window::synchronize(world);
    window.put(ahead, 0, std::as_bytes(std::span(words)));
    Window::synchronize(world);
    expect(world, reads_right(window, world.rank()), "a put");
    expect(world, reads_right(window, ahead), "a get");
  }
  check_sums(world);
}

}  // namespace torcc
