#include "methods/convergence.hpp"

#include <algorithm>
#include <cmath>

namespace torcc {
namespace {

/// The smallest step so far, and how many iterations ago it was.
struct Best {
  double step_norm = 0;
  Size age = 0;
};

Best best_of(const std::vector<Iteration>& history) {
  const auto best = std::ranges::min_element(history, {}, &Iteration::step_norm);
  return {best->step_norm, history.end() - best - 1};
}

bool meets_tolerances(const Iteration& iteration, const CcsdSettings& settings) {
  return std::abs(iteration.energy_change) < settings.energy_tolerance &&
         iteration.step_norm < settings.amplitude_tolerance;
}

}  // namespace

Verdict judge(const std::vector<Iteration>& history, const CcsdSettings& settings) {
  if (history.empty()) return settings.max_iterations > 0 ? Verdict::iterating : Verdict::out_of_iterations;
  const Iteration& last = history.back();
  if (!std::isfinite(last.energy) || !std::isfinite(last.step_norm)) return Verdict::diverged;
  if (last.precision == Precision::fp64 && meets_tolerances(last, settings)) return Verdict::converged;
  const Best best = best_of(history);
  const bool exploding = last.step_norm > 10 && last.step_norm > 100 * best.step_norm;
  const bool wandering = best.step_norm > 1e-2 && best.age >= 25;
  if (exploding || wandering) return Verdict::diverged;
  return std::ssize(history) < settings.max_iterations ? Verdict::iterating : Verdict::out_of_iterations;
}

std::optional<int> iterations_left(const std::vector<Iteration>& history, const CcsdSettings& settings) {
  if (judge(history, settings) == Verdict::converged) return 0;
  const Size span = std::min<Size>(std::ssize(history) - 1, 3);
  if (span < 1) return std::nullopt;
  const Iteration& last = history.back();
  const double gain = std::log(history.end()[-1 - span].step_norm / last.step_norm) / static_cast<double>(span);
  if (!(gain > 0.01)) return std::nullopt;
  // Near the end the Lagrangian often settles more slowly than the steps shrink.
  const double change = std::abs(last.energy_change);
  double energy_gain = gain;
  if (span >= 2 && change > 0) {
    energy_gain = std::clamp(std::log(std::abs(history.end()[-3].energy_change) / change) / 2, gain / 3, gain);
  }
  const double needed = std::max(std::log(last.step_norm / settings.amplitude_tolerance) / gain,
                                 std::log(change / settings.energy_tolerance) / energy_gain);
  return static_cast<int>(std::ceil(std::max(needed, 1.0)));
}

Precision next_precision(const std::vector<Iteration>& history, const CcsdSettings& settings) {
  if (!settings.mixed) return Precision::fp64;
  if (history.empty()) return Precision::fp32;
  // Rounding in fp32 leaves steps of about 1e-7, and more in large or nearly degenerate systems.
  const Best best = best_of(history);
  const bool near_noise = best.step_norm < 1e-6;
  const bool stalled = best.step_norm < 1e-4 && (best.age >= 3 || history.back().precision == Precision::fp64);
  const bool expects_end = meets_tolerances(history.back(), settings) || iterations_left(history, settings) == 1;
  return near_noise || stalled || expects_end ? Precision::fp64 : Precision::fp32;
}

}  // namespace torcc
