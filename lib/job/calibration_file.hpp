#pragma once

#include <filesystem>
#include <vector>

#include "job/resources.hpp"
#include "kernel/reduction_timing.hpp"

namespace torcc {

/// What `torcc calibrate` found.
struct Calibration {
  Resources resources;
  Rates rates;
  /// The constants that were measured. The others keep their typical values, and are left out of the file.
  std::vector<double Rates::*> measured;
  std::vector<ReductionTrial> reduction_trials;

  /// Keeps the value within what a real machine can have.
  void set(double Rates::*rate, double value);
};

/// Anything but a whole calibration file of a known version is bad input.
Rates read_calibration(const std::filesystem::path& path);
/// Bad input if writing would destroy anything but an earlier calibration.
void check_calibration_path(const std::filesystem::path& path);
/// Replaces the file atomically.
void write_calibration(const Calibration& calibration, const std::filesystem::path& path);

}  // namespace torcc
