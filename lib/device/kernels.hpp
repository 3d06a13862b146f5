#pragma once

#include <array>
#include <variant>

#include "device/philox.hpp"
#include "kernel/lanes.hpp"

namespace torcc::kernels {

// A kernel is a function of a thread's number. Threads share nothing and never wait for each other, so the host can
// run the very same code in a loop. All pointers are to the device's memory.

/// Threads that work on one stretch of a walk.
inline constexpr std::uint32_t group_threads = 128;

/// A strided box of fewer than 2^31 elements, which groups of threads share in equal stretches.
struct Walk {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  std::array<Size, 4> from_strides{}, to_strides{};
  std::array<std::uint32_t, 4> sizes{};  ///< The last is innermost.
  double factor = 1;
  std::uint32_t first_group = 0, stretch = 0;
  bool from_fp32 = false, to_fp32 = false, adds = false;

  [[nodiscard]] TORCC_ON_BOTH double source(Size offset) const { return load(from, from_fp32, offset); }
  [[nodiscard]] TORCC_ON_BOTH double target(Size offset) const { return load(to, to_fp32, offset); }
  TORCC_ON_BOTH void store(Size offset, double value) const {
    if (to_fp32) {
      reinterpret_cast<float*>(to)[offset] = static_cast<float>(value);
    } else {
      reinterpret_cast<double*>(to)[offset] = value;
    }
  }

 private:
  TORCC_ON_BOTH static double load(const std::byte* values, bool is_fp32, Size offset) {
    return is_fp32 ? reinterpret_cast<const float*>(values)[offset] : reinterpret_cast<const double*>(values)[offset];
  }
};

/// Independent walks, in the order of their groups.
struct Walks {
  const Walk* walks = nullptr;
  std::uint32_t count = 0;

  [[nodiscard]] TORCC_ON_BOTH const Walk& of_group(std::uint32_t group) const {
    std::uint32_t first = 0;
    for (std::uint32_t end = count; end - first > 1;) {
      const std::uint32_t middle = (first + end) / 2;
      (walks[middle].first_group <= group ? first : end) = middle;
    }
    return walks[first];
  }

  /// Calls `visit` with the thread's walk and the two offsets of each of its elements.
  template <class Visit>
  TORCC_ON_BOTH void for_each(Size thread, const Visit& visit) const {
    const auto group = static_cast<std::uint32_t>(thread / group_threads);
    const Walk walk = of_group(group);
    const std::uint32_t volume = walk.sizes[0] * walk.sizes[1] * walk.sizes[2] * walk.sizes[3];
    const std::uint32_t begin = (group - walk.first_group) * walk.stretch;
    const std::uint32_t end = begin + walk.stretch < volume ? begin + walk.stretch : volume;
    for (std::uint32_t n = begin + static_cast<std::uint32_t>(thread % group_threads); n < end; n += group_threads) {
      Size from = 0;
      Size to = 0;
      std::uint32_t rest = n;
      for (int d = 3; d > 0; --d) {
        const std::uint32_t place = rest % walk.sizes[d];
        rest /= walk.sizes[d];
        from += place * walk.from_strides[d];
        to += place * walk.to_strides[d];
      }
      visit(walk, from + rest * walk.from_strides[0], to + rest * walk.to_strides[0]);
    }
  }
};

/// Packs, unpacks, permutes and sums: see Move.
struct Moves : Walks {
  TORCC_ON_BOTH void operator()(Size thread) const {
    for_each(thread, [](const Walk& walk, Size from, Size to) {
      if (walk.from == nullptr) return walk.store(to, 0);
      walk.store(to, (walk.adds ? walk.target(to) : 0) + walk.factor * walk.source(from));
    });
  }
};

/// Each thread's part of the sum of factor * source * target.
struct Dots : Walks {
  double* parts = nullptr;

  TORCC_ON_BOTH void operator()(Size thread) const {
    double sum = 0;
    for_each(thread,
             [&](const Walk& walk, Size from, Size to) { sum += walk.factor * walk.source(from) * walk.target(to); });
    parts[thread] = sum;
  }
};

/// Each walk's last two dimensions are the rows and columns of a dense target, which is divided by the sums of its
/// source: a term for each row, and after those one for each column. Zeros stay zero.
struct Divisions : Walks {
  TORCC_ON_BOTH void operator()(Size thread) const {
    for_each(thread, [](const Walk& walk, Size row, Size to) {
      const double value = walk.target(to);
      if (value == 0) return;
      walk.store(to, value / (walk.source(row) + walk.source(walk.sizes[2] + to - row * walk.sizes[3])));
    });
  }
};

/// sums[thread] = the sum of `count` parts, always in the same order.
struct Sums {
  const double* parts = nullptr;
  Size count = 0, thread_stride = 0, part_stride = 0;
  double* sums = nullptr;

  TORCC_ON_BOTH void operator()(Size thread) const {
    double sum = 0;
    for (Size n = 0; n < count; ++n) sum += parts[thread * thread_stride + n * part_stride];
    sums[thread] = sum;
  }
};

struct Draws {
  std::uint64_t seed = 0, first_counter = 0;
  double* numbers = nullptr;

  TORCC_ON_BOTH void operator()(Size thread) const { numbers[thread] = uniform_number(seed, first_counter + thread); }
};

/// An offset that depends on two parameters, and the factor of what is found there: 0 if there is nothing.
struct alignas(16) Source {
  std::uint32_t origin = 0, first_stride = 0, second_stride = 0;
  float weight = 0;

  [[nodiscard]] TORCC_ON_BOTH std::uint32_t at(std::array<std::uint32_t, 2> parameters) const {
    return origin + parameters[0] * first_stride + parameters[1] * second_stride;
  }
};

/// The fused (T) energy: LaneProgram's sum over orbits, with x gathered from finished matrix products and y multiplied
/// out on the spot. A thread has one lane of one task, and every `slices`-th orbit.
struct TripleEnergy {
  struct Task {
    std::array<std::uint32_t, 2> of_x{}, of_y{};  ///< The parameters of the sources.
    std::uint32_t lanes = 0;
    Lanes levels{};
  };
  struct Orbit {
    double level = 0, weight = 1;
  };
  const Task* tasks = nullptr;
  const Orbit* orbits = nullptr;
  /// For each place of each orbit: `x_terms` elements of products, then `y_terms` pairs of scalars and vectors. The
  /// scalars' weight is the pair's; the vectors are [lane][y_depth].
  const Source* sources = nullptr;
  const std::byte* values = nullptr;
  bool is_fp32 = false;
  int task_count = 0, orbit_count = 0, orbit_size = 0, slices = 0;
  int x_terms = 0, y_terms = 0, y_depth = 0;
  std::array<std::array<double, 6>, 6> form{};
  double* parts = nullptr;  ///< [slice][task][lane]

  TORCC_ON_BOTH void operator()(Size thread) const {
    const int lane = static_cast<int>(thread % lane_count);
    const int slice = static_cast<int>(thread / lane_count / task_count);
    const Task& task = tasks[thread / lane_count % task_count];
    double sum = 0;
    if (lane < static_cast<int>(task.lanes)) {
      sum = is_fp32 ? over_orbits<float>(task, lane, slice) : over_orbits<double>(task, lane, slice);
    }
    parts[thread] = sum;
  }

 private:
  template <class Real>
  [[nodiscard]] TORCC_ON_BOTH double over_orbits(const Task& task, int lane, int slice) const {
    return orbit_size == 3 ? over_orbits<Real, 3>(task, lane, slice) : over_orbits<Real, 6>(task, lane, slice);
  }

  // The loops over places are innermost and of known length, so that a thread has many loads under way at once.
  template <class Real, int size>
  [[nodiscard]] TORCC_ON_BOTH double over_orbits(const Task& task, int lane, int slice) const {
    const auto* reals = reinterpret_cast<const Real*>(values);
    const std::array of_x = task.of_x;
    const std::array of_y = task.of_y;
    const double lane_level = task.levels[lane];
    const int per_place = x_terms + 2 * y_terms;
    double sum = 0;
    for (int orbit = slice; orbit < orbit_count; orbit += slices) {
      const Source* first = sources + Size{orbit} * size * per_place;
      std::array<double, size> x{};
      std::array<double, size> y{};
      for (int term = 0; term < x_terms; ++term) {
        for (int n = 0; n < size; ++n) {
          const Source source = first[n * per_place + term];
          const double value = reals[source.at(of_x) + lane];
          x[n] += source.weight == 0 ? 0 : source.weight * value;
        }
      }
      for (int term = x_terms; term < per_place; term += 2) {
        for (int m = 0; m < y_depth; ++m) {
          for (int n = 0; n < size; ++n) {
            const Source scalars = first[n * per_place + term];
            const Source vectors = first[n * per_place + term + 1];
            const double value = double{reals[scalars.at(of_y) + m]} * reals[vectors.at(of_y) + lane * y_depth + m];
            y[n] += scalars.weight == 0 ? 0 : scalars.weight * value;
          }
        }
      }
      double numerator = 0;
      for (int n = 0; n < size; ++n) {
        double mixed = 0;
        for (int m = 0; m < size; ++m) mixed += form[n][m] * x[m];
        numerator += mixed * (x[n] + y[n]);
      }
      sum += orbits[orbit].weight * numerator / (orbits[orbit].level + lane_level);
    }
    return sum;
  }
};

using Kernel = std::variant<Moves, Dots, Divisions, Sums, Draws, TripleEnergy>;

}  // namespace torcc::kernels
