#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "methods/ccsd.hpp"
#include "orbitals/orbitals.hpp"

namespace torcc {

/// The largest layout that is planned for.
inline constexpr int most_ranks = 1 << 17;

enum class Method { mp2, ccsd, ccsd_t };
/// As the `method` key spells it.
const char* name_of(Method method);

/// A job's keys, validated. Paths are as the process can open them, and durations are in seconds.
struct Settings {
  std::filesystem::path job, integrals, results;
  std::optional<std::filesystem::path> checkpoint;  ///< Nothing if off.
  std::optional<std::filesystem::path> guess;

  Method method = Method::ccsd;
  std::string occupation;
  OrbitalSettings orbitals;
  CcsdSettings ccsd;             ///< Its DIIS size is not the key's.
  std::optional<int> diis_size;  ///< Nothing leaves it to the plan.
  double triples_error = 0;
  std::uint64_t seed = 1;

  std::optional<Size> memory;
  std::optional<double> walltime, checkpoint_interval;
};

}  // namespace torcc
