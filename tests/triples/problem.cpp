#include "problem.hpp"

#include <algorithm>
#include <cmath>

#include "support/world.hpp"

namespace torcc::test {
namespace {

/// A whole tensor, indexed from the start of each mode.
struct Dense {
  Extents sizes{1, 1, 1, 1};
  std::vector<double> values;

  explicit Dense(const Box& box) : values(volume(box)) { std::ranges::transform(box, sizes.begin(), &Range::size); }
  Dense(Engine& engine, const Tensor& tensor) : Dense(whole(tensor)) { engine.read(tensor, whole(tensor), values); }
  double& operator()(Size w, Size x, Size y = 0, Size z = 0) {
    return values[((w * sizes[1] + x) * sizes[2] + y) * sizes[3] + z];
  }

  template <class Visit>
  void for_each(const Visit& visit) {
    for (Size n = 0; n < std::ssize(values); ++n) {
      visit(Extents{n / sizes[3] / sizes[2] / sizes[1], n / sizes[3] / sizes[2] % sizes[1], n / sizes[3] % sizes[2],
                    n % sizes[3]},
            values[n]);
    }
  }
};

/// Random values with the tensor's permutational symmetry; the engine leaves out those that vanish. They fall off
/// along the last mode, so that tasks differ as a molecule's do.
void fill(Engine& engine, const Tensor& tensor, std::mt19937& random) {
  Dense raw(whole(tensor));
  const int last = tensor.shape().order() - 1;
  raw.for_each([&](const Extents& at, double& value) {
    value =
        (static_cast<double>(random()) / std::mt19937::max() - 0.5) * 0.2 / (1 + 0.1 * static_cast<double>(at[last]));
  });
  Dense symmetric(whole(tensor));
  symmetric.for_each([&](const Extents& at, double& value) {
    for (const auto& [source, sign] : tensor.shape().group()) {
      value += sign * raw(at[source[0]], at[source[1]], at[source[2]], at[source[3]]);
    }
  });
  if (world().is_root()) engine.write(tensor, whole(tensor), symmetric.values);
}

Spaces spaces_of(const Segments& segments, Size tile) {
  const bool spins = std::ranges::any_of(segments.occupied, [](const Segment& segment) { return segment.spin != 0; });
  return {Space(segments.occupied, tile), Space(segments.virtuals, tile), Space(segments.auxiliary, tile), spins};
}

class SlowTriples {
 public:
  explicit SlowTriples(Problem& problem)
      : o(problem.hamiltonian.spaces.occupied.size()),
        v(problem.hamiltonian.spaces.virtuals.size()),
        spins(problem.hamiltonian.spaces.spin_orbitals),
        e(problem.hamiltonian.levels.values()),
        f(problem.engine, problem.hamiltonian.fock),
        t(problem.engine, problem.amplitudes.singles),
        T(problem.engine, problem.amplitudes.doubles),
        g(Box(4, {0, o + v})) {
    Dense B(problem.engine, problem.hamiltonian.factors);
    g.for_each([&](const Extents& at, double& value) {
      for (Size Q = 0; Q < B.sizes[0]; ++Q) value += B(Q, at[0], at[1]) * B(Q, at[2], at[3]);
    });
  }

  double energy() {
    double sum = 0;
    Size turn = 0;
    for (Size i = 0; i < o; ++i) {
      for (Size j = 0; j <= i; ++j) {
        for (Size k = 0; k <= j; ++k) {
          if (turn++ % world().size() == world().rank())
            sum += spins ? spin_orbital({i, j, k}) : closed_shell({i, j, k});
        }
      }
    }
    return world().sum(sum);
  }

 private:
  using Three = std::array<Size, 3>;

  double gap(const Three& ijk, const Extents& abc) {
    return e[ijk[0]] + e[ijk[1]] + e[ijk[2]] - e[o + abc[0]] - e[o + abc[1]] - e[o + abc[2]];
  }

  double closed_shell(const Three& ijk) {
    Dense W(Box(3, {0, v}));
    W.for_each([&](const Extents& abc, double& value) {
      std::array order{0, 1, 2};
      do {
        const auto [i, j, k] = Three{ijk[order[0]], ijk[order[1]], ijk[order[2]]};
        const auto [a, b, c] = Three{abc[order[0]], abc[order[1]], abc[order[2]]};
        for (Size d = 0; d < v; ++d) value += g(i, o + a, o + b, o + d) * T(k, c, j, d);
        for (Size l = 0; l < o; ++l) value -= T(i, a, l, b) * g(k, o + c, j, l);
      } while (std::ranges::next_permutation(order).found);
    });
    const auto single = [&](Size i, Size a, Size j, Size b, Size k, Size c) {
      return g(i, o + a, j, o + b) * t(k, c) + T(i, a, j, b) * f(k, o + c);
    };
    double sum = 0;
    W.for_each([&](const Extents& abc, double value) {
      const auto [i, j, k] = ijk;
      const auto [a, b, c, unused] = abc;
      const double V = value + single(i, a, j, b, k, c) + single(i, a, k, c, j, b) + single(j, b, k, c, i, a);
      sum += (4 * value + W(b, c, a) + W(c, a, b) - 2 * (W(a, c, b) + W(b, a, c) + W(c, b, a))) * V / gap(ijk, abc);
    });
    return sum * (2 - (ijk[0] == ijk[1]) - (ijk[1] == ijk[2]));
  }

  /// <pq||rs>
  double anti(Size p, Size q, Size r, Size s) { return g(p, r, q, s) - g(p, s, q, r); }

  double spin_orbital(const Three& ijk) {
    double sum = 0;
    Dense(Box(3, {0, v})).for_each([&](const Extents& abc, double /*unused*/) {
      if (abc[0] <= abc[1] || abc[1] <= abc[2]) return;
      double connected = 0;
      double disconnected = 0;
      for (int turns = 0; turns < 9; ++turns) {
        const auto [i, j, k] = Three{ijk[turns % 3], ijk[(turns + 1) % 3], ijk[(turns + 2) % 3]};
        const auto [a, b, c] = Three{abc[turns / 3], abc[(turns / 3 + 1) % 3], abc[(turns / 3 + 2) % 3]};
        for (Size d = 0; d < v; ++d) connected += T(j, a, k, d) * anti(o + d, i, o + b, o + c);
        for (Size l = 0; l < o; ++l) connected -= T(i, b, l, c) * anti(l, o + a, j, k);
        disconnected += t(i, a) * anti(j, k, o + b, o + c) + f(i, o + a) * T(j, b, k, c);
      }
      sum += connected * (connected + disconnected) / gap(ijk, abc);
    });
    return sum;
  }

  Size o, v;
  bool spins;
  std::vector<double> e;
  Dense f, t, T, g;
};

}  // namespace

Segments random_segments(std::mt19937& random, bool spins, int irreps, Size occupied, Size virtuals) {
  const auto up_to = [&](Size most) { return static_cast<Size>(random() % (most + 1)); };
  Segments segments;
  for (const int spin : spins ? std::vector{1, -1} : std::vector{0}) {
    for (int irrep = 0; irrep < irreps; ++irrep) {
      segments.occupied.push_back({up_to(occupied), spin, irrep});
      segments.virtuals.push_back({up_to(virtuals), spin, irrep});
    }
  }
  for (int irrep = 0; irrep < irreps; ++irrep) segments.auxiliary.push_back({up_to(6) + (irrep == 0), 0, irrep});
  return segments;
}

Problem::Problem(const Segments& segments, unsigned seed, Size tile)
    : machine{world().size(), world().most_ranks_on_a_node()},
      hamiltonian(spaces_of(segments, tile)),
      amplitudes(hamiltonian.spaces, "t", "T"),
      sum(triples_correction(hamiltonian, amplitudes)),
      engine(world(), machine) {
  std::mt19937 random(seed);
  engine.enter({"inputs", sum.inputs});
  for (const Tensor& tensor : sum.inputs) fill(engine, tensor, random);
  engine.synchronize();
  for (Size p = 0; p < hamiltonian.spaces.all.size(); ++p) {
    const double magnitude = 0.2 + 2.0 * static_cast<double>(random()) / std::mt19937::max();
    hamiltonian.levels.values().push_back(p < hamiltonian.spaces.occupied.size() ? -magnitude : magnitude);
  }
}

double Problem::slow_energy() { return SlowTriples(*this).energy(); }

std::unique_ptr<TripleRun> Problem::start(const TripleSettings& settings, std::span<const double> progress,
                                          bool is_tight) {
  Machine limited = machine;
  if (is_tight) limited.bytes_per_rank = estimate(sum, settings, machine).floor_bytes;
  return std::make_unique<TripleRun>(engine, world(), limited, sum, settings, progress);
}

TripleStatus Problem::solve(const TripleSettings& settings, bool is_tight) {
  return start(settings, {}, is_tight)->advance(HUGE_VAL);
}

}  // namespace torcc::test
