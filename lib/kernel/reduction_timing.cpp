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

constexpr Size real_bytes = width(Precision::fp64);
constexpr Size calibrated_run = 64;
/// Long enough to time, and to make the caches forget the set-up.
constexpr double update_seconds = 2e-3;
/// Repeats are whole passes over all cases, so that a busy moment spoils only one timing of each.
constexpr int passes = 5;

struct Case {
  Technique technique;
  ReductionShape shape;
  ReductionLoad load;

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

ReductionTime time_once(const Case& timed, std::byte* memory, std::uint64_t seed) {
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
  const ReductionTime time{on_team(load.threads, [&](int thread) { sum.clear(thread); }), on_team(load.threads, update),
                           on_team(load.threads, [&](int thread) { sum.merge(part(thread)); })};
  if (seed == 0 && std::reduce(result, result + elements) != static_cast<double>(load.updates * load.run)) {
    fail(Status::failed, "threads lost updates under {}; check this machine and the compiler that built torcc",
         name_of(timed.technique));
  }
  return time;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::vector<ReductionTime> time_all(const std::vector<Case>& cases) {
  Size bytes = 0;
  for (const Case& timed : cases) bytes = std::max(bytes, timed.bytes());
  const Buffer memory(bytes);
  const int threads = omp_get_max_threads();
  on_team(threads, [&](int thread) {
    const Range part = share(bytes, threads, thread);
    std::memset(memory.data() + part.begin, 0, part.size());
  });
  std::vector<std::array<std::vector<double>, 3>> samples(cases.size());
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t n = 0; n < cases.size(); ++n) {
      const ReductionTime time = time_once(cases[n], memory.data(), pass);
      samples[n][0].push_back(time.clear);
      samples[n][1].push_back(time.updates);
      samples[n][2].push_back(time.merge);
    }
  }
  std::vector<ReductionTime> times;
  times.reserve(samples.size());
  for (const auto& [clear, updates, merge] : samples) times.push_back({median(clear), median(updates), median(merge)});
  return times;
}

/// The elements that give a footprint.
Size elements_for(Technique technique, Size footprint) {
  constexpr Size sample = 7 << 10;
  return footprint * sample / reduction_footprint(technique, {sample});
}

/// Solves the model for one point of each curve, from a case of single updates and one of runs.
void fit(const Case* cases, const ReductionTime* times, double team_seconds, std::size_t point, TechniqueRates& rates) {
  const Case& first = cases[0];
  const auto net = [&](double seconds) { return std::max(seconds - team_seconds, 0.0); };
  const auto per_update = [&](int n) {
    return net(times[n].updates) * active_threads(first.technique, first.shape, first.load.threads) /
           static_cast<double>(cases[n].load.updates);
  };
  const double bytes = std::max(1.0, 1.0 * reduction_bytes(first.technique, first.shape) / first.load.threads);
  rates.update[point] = per_update(0);
  rates.element[point] = std::max(per_update(1) - per_update(0), 0.0) / (calibrated_run - 1);
  rates.clear[point] = net((times[0].clear + times[1].clear) / 2) / bytes;
  rates.merge[point] = net((times[0].merge + times[1].merge) / 2) / bytes;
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
      for (const Size run : {Size{1}, calibrated_run})
        cases.push_back(case_of(technique, elements, run, update_seconds));
    }
  }
  const std::vector<ReductionTime> times = time_all(cases);
  for (std::size_t n = 0; n < cases.size(); n += 2) {
    fit(&cases[n], &times[n], rates.team_seconds, n / 2 % CostCurve().size(),
        rates.techniques[static_cast<int>(cases[n].technique)]);
  }
  return rates;
}

std::vector<ReductionTrial> try_reductions(const ReductionRates& rates, Size memory) {
  std::vector<Case> cases;
  for (const Technique technique : all_techniques) {
    for (const Size elements : {3'000, 21'000, 170'000, 1'400'000, 6'000'000}) {
      for (const Size run : {1, 24, 100}) cases.push_back(case_of(technique, elements, run, 2.5 * update_seconds));
    }
  }
  std::erase_if(cases, [&](const Case& timed) { return timed.bytes() > memory; });
  const std::vector<ReductionTime> times = time_all(cases);
  std::vector<ReductionTrial> trials;
  for (std::size_t n = 0; n < cases.size(); ++n) {
    const auto& [technique, shape, load] = cases[n];
    trials.push_back(
        {technique, shape, load, predict_reduction(technique, shape, load, rates).total(), times[n].total()});
  }
  return trials;
}

}  // namespace torcc
