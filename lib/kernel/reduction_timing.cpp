#include "kernel/reduction_timing.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "kernel/reduction.hpp"

namespace torcc {
namespace {

constexpr std::array<Size, 3> calibrated_runs{1, short_run, 128};
constexpr double calibration_seconds = 1.5e-3, trial_seconds = 5e-3;
/// Repeats are whole passes over all cases, so that a busy moment spoils only one timing of each.
constexpr int passes = 5;

struct Case {
  Technique technique;
  ReductionShape shape;
  ReductionLoad load;
  bool repeats = false;  ///< Whether it adds a second time, in warm caches.

  [[nodiscard]] Size bytes() const { return shape.elements * real_bytes + reduction_bytes(technique, shape); }
};

/// `seconds` is what the updates would take on a typical machine.
Case case_of(Technique technique, Size elements, Size run, double seconds) {
  const int threads = omp_get_max_threads();
  Case made{technique, {elements, threads}, {threads, threads * Size{1000}, run}};
  const ReductionRates typical{.team_seconds = 0};
  const double for_thousand = predict_reduction(technique, made.shape, made.load, typical).updates;
  made.load.updates = threads * std::max<Size>(static_cast<Size>(1000 * seconds / for_thousand), 1);
  return made;
}

template <class Work>
double on_team(int threads, const Work& work) {
  const Stopwatch stopwatch;
#pragma omp parallel for schedule(static, 1)
  for (int thread = 0; thread < threads; ++thread) work(thread);
  return stopwatch.seconds();
}

enum Phase { clearing, adding, adding_again, merging, phases };
using Timing = std::array<double, phases>;

Timing time_once(const Case& timed, std::byte* memory, std::uint64_t seed) {
  const Size elements = timed.shape.elements;
  const ReductionLoad load = timed.load;
  auto* result = reinterpret_cast<double*>(memory + reduction_bytes(timed.technique, timed.shape));
  const Reduction sum(timed.technique, timed.shape, result, memory);
  const std::vector<double> ones(load.run, 1.0);
  const auto part = [&](int thread) { return share(elements, load.threads, thread); };
  const auto update = [&](int thread) {
    std::uint64_t random = (seed * 1024 + thread + 1) * 0x9e3779b97f4a7c15;
    for (Size n = 0; n < load.updates / load.threads; ++n) {
      random = random * 6364136223846793005 + 1442695040888963407;
      sum.add(thread, static_cast<Size>((random >> 32) * (elements - load.run + 1) >> 32), ones.data(), load.run);
    }
  };
  on_team(load.threads, [&](int thread) { std::fill_n(result + part(thread).begin, part(thread).size(), 0); });
  const bool verifies = seed == 0;
  Timing time{};
  time[clearing] = on_team(load.threads, [&](int thread) { sum.clear(thread); });
  time[adding] = on_team(load.threads, update);
  seed += passes;
  if (timed.repeats) time[adding_again] = on_team(load.threads, update);
  time[merging] = on_team(load.threads, [&](int thread) { sum.merge(part(thread)); });
  const auto added = static_cast<double>((timed.repeats ? 2 : 1) * load.updates * load.run);
  if (verifies && std::reduce(result, result + elements) != added) {
    fail(Status::failed, "threads lost updates under {}; check this machine and the compiler that built torcc",
         name_of(timed.technique));
  }
  return time;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::vector<Timing> time_all(const std::vector<Case>& cases) {
  Size bytes = 0;
  for (const Case& timed : cases) bytes = std::max(bytes, timed.bytes());
  const Buffer memory(bytes);
  const int threads = omp_get_max_threads();
  on_team(threads, [&](int thread) {
    const Range part = share(bytes, threads, thread);
    std::memset(memory.data() + part.begin, 0, part.size());
  });
  std::vector<std::array<std::vector<double>, phases>> samples(cases.size());
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t n = 0; n < cases.size(); ++n) {
      const Timing time = time_once(cases[n], memory.data(), pass);
      for (int phase = 0; phase < phases; ++phase) samples[n][phase].push_back(time[phase]);
    }
  }
  std::vector<Timing> times(cases.size());
  for (std::size_t n = 0; n < cases.size(); ++n) std::ranges::transform(samples[n], times[n].begin(), median);
  return times;
}

/// The elements that give a footprint.
Size elements_for(Technique technique, Size footprint) {
  constexpr Size sample = 7 << 10;
  return footprint * sample / reduction_footprint(technique, {sample});
}

/// Solves the model for one point of each curve, from a case for each of the calibrated runs.
void fit(const Case* cases, const Timing* times, double team_seconds, std::size_t point, TechniqueRates& rates) {
  const Technique technique = cases[0].technique;
  const ReductionShape& shape = cases[0].shape;
  const int threads = cases[0].load.threads;
  const auto net = [&](int n, Phase phase) { return std::max(times[n][phase] - team_seconds, 0.0); };
  const auto update = [&](int n) {
    return net(n, adding_again) * active_threads(technique, shape, threads) / cases[n].load.updates;
  };
  const auto element = [&](int n) {
    return std::max(update(n) - update(n - 1), 0.0) / (calibrated_runs[n] - calibrated_runs[n - 1]);
  };
  const auto first_use = [&](int n) {
    return std::max(net(n, adding) - net(n, adding_again), 0.0) / reached_bytes(technique, shape, cases[n].load);
  };
  const double bytes = std::max(1.0, 1.0 * reduction_bytes(technique, shape) / threads);
  const auto per_byte = [&](Phase phase) { return median({net(0, phase), net(1, phase), net(2, phase)}) / bytes; };
  rates.update[point] = update(0);
  rates.element[point] = element(1);
  rates.long_element[point] = element(2);
  rates.first_use[point] = median({first_use(0), first_use(1), first_use(2)});
  rates.clear[point] = per_byte(clearing);
  rates.merge[point] = per_byte(merging);
}

}  // namespace

ReductionRates measure_reduction_rates(Size memory) {
  ReductionRates rates;
  std::vector<double> starts(101);
  for (double& seconds : starts) seconds = on_team(omp_get_max_threads(), [](int) {});
  rates.team_seconds = median(starts);

  std::vector<Case> cases;
  for (const Technique technique : all_techniques) {
    Size elements = elements_for(technique, footprint_of(0));
    for (std::size_t point = 0; point < CostCurve().size(); ++point) {
      const Size wanted = elements_for(technique, footprint_of(point));
      if (case_of(technique, wanted, 1, 0).bytes() <= memory) elements = wanted;
      for (const Size run : calibrated_runs) {
        cases.emplace_back(case_of(technique, elements, run, calibration_seconds)).repeats = true;
      }
    }
  }
  const std::vector<Timing> times = time_all(cases);
  for (std::size_t n = 0; n < cases.size(); n += calibrated_runs.size()) {
    fit(&cases[n], &times[n], rates.team_seconds, n / calibrated_runs.size() % CostCurve().size(),
        rates.techniques[static_cast<int>(cases[n].technique)]);
  }
  return rates;
}

std::vector<ReductionTrial> try_reductions(const ReductionRates& rates, Size memory) {
  std::vector<Case> cases;
  for (const Technique technique : all_techniques) {
    for (const Size elements : {3'000, 21'000, 170'000, 1'400'000, 6'000'000}) {
      for (const Size run : {1, 24, 100}) cases.push_back(case_of(technique, elements, run, trial_seconds));
    }
  }
  std::erase_if(cases, [&](const Case& timed) { return timed.bytes() > memory; });
  const std::vector<Timing> times = time_all(cases);
  std::vector<ReductionTrial> trials;
  for (std::size_t n = 0; n < cases.size(); ++n) {
    const auto& [technique, shape, load, repeats] = cases[n];
    trials.push_back({technique, shape, load, predict_reduction(technique, shape, load, rates).total(),
                      std::reduce(times[n].begin(), times[n].end())});
  }
  return trials;
}

}  // namespace torcc
