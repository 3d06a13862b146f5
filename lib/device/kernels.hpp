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

/// Offsets within one operand of a kernel. 32-bit arithmetic is twice as fast on a GPU.
using Offset = std::uint32_t;

/// A strided box, which groups of threads share in equal stretches.
struct Walk {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  double factor = 1;
  std::array<Offset, 4> from_strides{}, to_strides{};
  std::array<Offset, 4> sizes{};  ///< The last is innermost.
  Offset first_group = 0, stretch = 0;
  bool from_fp32 = false, to_fp32 = false, adds = false;

  struct Place {
    Offset from = 0, to = 0;
  };
  [[nodiscard]] TORCC_ON_BOTH Place place_of(Offset element) const {
    Place place;
    for (int d = 3; d >= 0; --d) {
      const Offset coordinate = d > 0 ? element % sizes[d] : element;
      if (d > 0) element /= sizes[d];
      place = {place.from + coordinate * from_strides[d], place.to + coordinate * to_strides[d]};
    }
    return place;
  }

  [[nodiscard]] TORCC_ON_BOTH double source(Offset offset) const { return load(from, from_fp32, offset); }
  [[nodiscard]] TORCC_ON_BOTH double target(Offset offset) const { return load(to, to_fp32, offset); }
  TORCC_ON_BOTH void store(Offset offset, double value) const {
    if (to_fp32) {
      reinterpret_cast<float*>(to)[offset] = static_cast<float>(value);
    } else {
      reinterpret_cast<double*>(to)[offset] = value;
    }
  }

 private:
  TORCC_ON_BOTH static double load(const std::byte* values, bool is_fp32, Offset offset) {
    return is_fp32 ? reinterpret_cast<const float*>(values)[offset] : reinterpret_cast<const double*>(values)[offset];
  }
};

/// Independent walks, in the order of their groups.
struct Walks {
  const Walk* walks = nullptr;
  Offset count = 0;

  /// A thread has every group_threads-th element of a walk, from `begin` to below `end`.
  struct Share {
    Walk walk;
    Offset begin = 0, end = 0;
  };
  [[nodiscard]] TORCC_ON_BOTH Share share_of(Size thread) const {
    const auto group = static_cast<Offset>(thread / group_threads);
    Offset first = 0;
    for (Offset end = count; end - first > 1;) {
      const Offset middle = (first + end) / 2;
      (walks[middle].first_group <= group ? first : end) = middle;
    }
    const Walk& walk = walks[first];
    const Offset volume = walk.sizes[0] * walk.sizes[1] * walk.sizes[2] * walk.sizes[3];
    const Offset begin = (group - walk.first_group) * walk.stretch;
    const Offset end = begin + walk.stretch;
    return {walk, begin + static_cast<Offset>(thread % group_threads), end < volume ? end : volume};
  }
};

/// Packs, unpacks, permutes and sums: see Move.
struct Moves : Walks {
  TORCC_ON_BOTH void operator()(Size thread) const {
    const Share share = share_of(thread);
    const Walk& walk = share.walk;
    if (walk.from == nullptr) {
      for (Offset n = share.begin; n < share.end; n += group_threads) walk.store(walk.place_of(n).to, 0);
    } else if (walk.from_fp32) {
      walk.to_fp32 ? run<float, float>(share) : run<float, double>(share);
    } else {
      walk.to_fp32 ? run<double, float>(share) : run<double, double>(share);
    }
  }

 private:
  /// Several elements are loaded before any is stored: one load at a time for each thread would leave memory idle.
  template <class From, class To>
  TORCC_ON_BOTH static void run(const Share& share) {
    constexpr int together = 4;
    const Walk& walk = share.walk;
    const auto* from = reinterpret_cast<const From*>(walk.from);
    auto* to = reinterpret_cast<To*>(walk.to);
    for (Offset first = share.begin; first < share.end; first += together * group_threads) {
      std::array<Offset, together> places{};
      std::array<From, together> sources{};
      std::array<To, together> targets{};
      for (int n = 0; n < together; ++n) {
        const Offset element = first + n * group_threads;
        const Walk::Place place = walk.place_of(element < share.end ? element : first);
        places[n] = place.to;
        sources[n] = from[place.from];
        if (walk.adds) targets[n] = to[place.to];
      }
      for (int n = 0; n < together; ++n) {
        if (first + n * group_threads >= share.end) break;
        to[places[n]] = targets[n] + static_cast<To>(walk.factor) * static_cast<To>(sources[n]);
      }
    }
  }
};

/// Each thread's part of the sum of factor * source * target.
struct Dots : Walks {
  double* parts = nullptr;

  TORCC_ON_BOTH void operator()(Size thread) const {
    const Share share = share_of(thread);
    double sum = 0;
    for (Offset n = share.begin; n < share.end; n += group_threads) {
      const Walk::Place place = share.walk.place_of(n);
      sum += share.walk.source(place.from) * share.walk.target(place.to);
    }
    parts[thread] = share.walk.factor * sum;
  }
};

/// Each walk's last two dimensions are the rows and columns of a dense target, which is divided by the sums of its
/// source: a term for each row, and after those one for each column. Zeros stay zero.
struct Divisions : Walks {
  TORCC_ON_BOTH void operator()(Size thread) const {
    const Share share = share_of(thread);
    const Walk& walk = share.walk;
    for (Offset n = share.begin; n < share.end; n += group_threads) {
      const double value = walk.target(n);
      const double divisor = walk.source(n / walk.sizes[3]) + walk.source(walk.sizes[2] + n % walk.sizes[3]);
      if (value != 0) walk.store(n, value / divisor);
    }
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
