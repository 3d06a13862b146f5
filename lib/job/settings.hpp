#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "methods/ccsd.hpp"
#include "orbitals/orbitals.hpp"
#include "plan/machine.hpp"
#include "plan/tiling.hpp"
#include "topology/torus.hpp"

namespace torcc {

/// The largest layout that is planned for.
inline constexpr int most_ranks = 1 << 17;

enum class Method { mp2, ccsd, ccsd_t };
enum class Storage { memory, disk };
/// As the keys spell them.
const char* name_of(Method method);
const char* name_of(Backend backend);
const char* name_of(Storage storage);
const char* name_of(TileSize size);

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

  // Nothing leaves the choice to the cost model.
  std::optional<Backend> backend;
  std::optional<Storage> storage;
  std::optional<TileSize> tile_size;
  std::optional<Technique> reduction;

  std::optional<std::filesystem::path> scratch, calibration, torus_map;
  std::optional<Torus> torus;
  bool cuda = false;
  std::optional<Size> memory, device_memory;
  std::optional<double> walltime, checkpoint_interval;
};

}  // namespace torcc
