#pragma once

#include <optional>
#include <vector>

#include "core/precision.hpp"

namespace torcc {

struct CcsdSettings {
  double energy_tolerance = 1e-8, amplitude_tolerance = 1e-6;
  int max_iterations = 100;
  int diis_size = 8;  ///< Below 2 there is no extrapolation.
  double level_shift = 0;
  bool mixed = true;
};

struct Iteration {
  double energy = 0;  ///< The Lagrangian of the amplitudes that it began with.
  double energy_change = 0;
  double step_norm = 0;  ///< Without the level shift, which would make any residual look small.
  Precision precision = Precision::fp64;
  double seconds = 0, flops = 0;
};

enum class Verdict { iterating, converged, diverged, out_of_iterations };

/// Judges a history, which may come from a checkpoint, without any tensor. Only an fp64 iteration can converge.
Verdict judge(const std::vector<Iteration>& history, const CcsdSettings& settings);
/// From the rate of convergence so far; nothing until there is one.
std::optional<int> iterations_left(const std::vector<Iteration>& history, const CcsdSettings& settings);
/// A mixed run goes over to fp64 for the iteration that it expects to be the last, or where fp32 gets no further.
Precision next_precision(const std::vector<Iteration>& history, const CcsdSettings& settings);

}  // namespace torcc
