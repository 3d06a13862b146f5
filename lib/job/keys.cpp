#include "job/keys.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <sstream>

#include "core/error.hpp"
#include "io/integrals.hpp"
#include "job/values.hpp"

namespace torcc {
namespace {

void set_checkpoint(const Entry& entry, Request& request) {
  for (const std::string_view word : {"on", "yes", "no", "true", "false", "none", "auto"}) {
    if (says(entry, word)) fail(Status::bad_input, "write a path or off, or leave the key out for the default path");
  }
  request.settings.checkpoint = path_unless(entry, "off");
}

/// An enumerator by its place among `words`, or nothing for the first of them, which is `auto`.
template <class Enum>
std::optional<Enum> unless_auto(const Entry& entry, std::initializer_list<std::string_view> words) {
  const int place = choice(entry, words);
  return place == 0 ? std::nullopt : std::optional(static_cast<Enum>(place - 1));
}

void set_reduction(const Entry& entry, Request& request) {
  request.settings.reduction =
      unless_auto<Technique>(entry, {"auto", "replication", "full-locking", "cache-sensitive-locking", "tile-locking"});
}

void set_torus(const Entry& entry, Request& request) {
  request.settings.torus = says(entry, "auto") ? std::nullopt : std::optional(Torus::parse(entry.value));
}

void set_ranks(const Entry& entry, Request& request) {
  constexpr std::size_t most_counts = 32;
  std::vector<int> counts;
  std::istringstream list(entry.value);
  for (Entry item = entry; std::getline(list >> std::ws, item.value, ',');) {
    item.value.erase(item.value.find_last_not_of(' ') + 1);
    if (!counts.empty() && item.value.starts_with('0')) fail(Status::bad_input, "write thousands without a comma");
    counts.push_back(static_cast<int>(whole(item, 1, most_ranks, ", or several with commas between them")));
  }
  if (counts.empty() || counts.size() > most_counts) fail(Status::bad_input, "write 1 to {} counts", most_counts);
  request.ranks = counts;
}

constexpr Key occupation_key{"occupation", "LIST", "FCIDUMP and TREXIO: occupied orbitals, as 1,2,12,16 / 1,16",
                             [](const Entry& e, Request& r) { r.settings.occupation = e.value; }};

Size edits_between(std::string_view from, std::string_view to) {
  std::vector<Size> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    Size diagonal = row[0]++;
    for (std::size_t n = 1; n < row.size(); ++n) {
      const Size best = std::min({row[n] + 1, row[n - 1] + 1, diagonal + (letter == to[n - 1] ? 0 : 2)});
      diagonal = std::exchange(row[n], best);
    }
  }
  return row.back();
}

}  // namespace

const char* name_of(Method method) { return std::array{"mp2", "ccsd", "ccsd(t)"}[static_cast<int>(method)]; }
const char* name_of(Backend backend) { return std::array{"threads", "rma", "scalapack"}[static_cast<int>(backend)]; }
const char* name_of(Storage storage) { return storage == Storage::memory ? "memory" : "disk"; }
const char* name_of(TileSize size) { return std::array{"small", "medium", "large"}[static_cast<int>(size)]; }

// clang-format off
std::span<const Key> job_keys() {
  static constexpr auto keys = std::to_array<Key>({
      {"integrals", "FILE", "Hamiltonian file, FCIDUMP or TREXIO file (required)",
       [](const Entry& e, Request& r) { r.settings.integrals = path(e); }},
      {"method", "NAME", "mp2, ccsd or ccsd(t) [ccsd]",
       [](const Entry& e, Request& r) { r.settings.method = Method{choice(e, {"mp2", "ccsd", "ccsd(t)"})}; }},
      {"frozen-core", "N|auto", "Lowest occupied orbitals left uncorrelated [0]",
       [](const Entry& e, Request& r) { r.settings.orbitals.frozen_core = whole_or_auto(e, 100000); }},
      occupation_key,
      {"energy-tolerance", "EH", "Change of energy at convergence [1e-8]",
       [](const Entry& e, Request& r) { r.settings.ccsd.energy_tolerance = real(e, 1e-14, 1); }},
      {"amplitude-tolerance", "X", "2-norm of the step at convergence [1e-6]",
       [](const Entry& e, Request& r) { r.settings.ccsd.amplitude_tolerance = real(e, 1e-14, 1); }},
      {"diis-size", "N|auto", "DIIS vectors kept; 0 for no extrapolation [auto]",
       [](const Entry& e, Request& r) { r.settings.diis_size = whole_or_auto(e, 32); }},
      {"level-shift", "EH", "Added to the step's denominators [0]",
       [](const Entry& e, Request& r) { r.settings.ccsd.level_shift = real(e, 0, 10); }},
      {"max-iterations", "N", "Counted over all resubmissions [100]",
       [](const Entry& e, Request& r) { r.settings.ccsd.max_iterations = whole(e, 1, 100000); }},
      {"precision", "NAME", "mixed or double [mixed]",
       [](const Entry& e, Request& r) { r.settings.ccsd.mixed = choice(e, {"mixed", "double"}) == 0; }},
      {"symmetry", "auto|off", "Use of the point group [auto]",
       [](const Entry& e, Request& r) { r.settings.orbitals.symmetry = choice(e, {"auto", "off"}) == 0; }},
      {"fno-threshold", "X|off", "Occupation below which natural orbitals are dropped [off]",
       [](const Entry& e, Request& r) { r.settings.orbitals.fno_threshold = says(e, "off") ? 0 : real(e, 0, 1); }},
      {"triples-error", "EH", "Above 0: sample (T) to this standard error [0]",
       [](const Entry& e, Request& r) { r.settings.triples_error = real(e, 0, 1); }},
      {"seed", "N", "Of the sampling of (T) [1]",
       [](const Entry& e, Request& r) { r.settings.seed = whole(e, 0, (Size{1} << 53) - 1); }},
      {"memory", "SIZE", "Ceiling per node, as 600MiB or 180GB [what is allowed]",
       [](const Entry& e, Request& r) { r.settings.memory = memory(e); }},
      {"walltime", "TIME", "Checkpoint and exit by then, as 30m or 12:00:00 [Slurm's]",
       [](const Entry& e, Request& r) { r.settings.walltime = duration(e, false); }},
      {"checkpoint", "FILE|off", "[JOB.chk.h5]", set_checkpoint},
      {"checkpoint-interval", "TIME", "As 10m; 0s saves at every chance [what costs under 2%]",
       [](const Entry& e, Request& r) { r.settings.checkpoint_interval = duration(e, true); }},
      {"guess", "FILE|mp2", "Another job's checkpoint, as a starting point [mp2]",
       [](const Entry& e, Request& r) { r.settings.guess = path_unless(e, "mp2"); }},
      {"results", "FILE", "[JOB.json]", [](const Entry& e, Request& r) { r.settings.results = path(e); }},
      {"backend", "NAME", "threads (one rank only), rma or scalapack [auto]",
       [](const Entry& e, Request& r) {
         r.settings.backend = unless_auto<Backend>(e, {"auto", "threads", "rma", "scalapack"}); }},
      {"storage", "NAME", "memory or disk [auto: memory, if the job fits there]",
       [](const Entry& e, Request& r) { r.settings.storage = unless_auto<Storage>(e, {"auto", "memory", "disk"}); }},
      {"scratch", "FOLDER", "For tensors on disk [TMPDIR, or the job's folder]",
       [](const Entry& e, Request& r) { r.settings.scratch = path_unless(e, "auto"); }},
      {"tiles", "NAME", "small, medium or large [auto]",
       [](const Entry& e, Request& r) {
         r.settings.tile_size = unless_auto<TileSize>(e, {"auto", "small", "medium", "large"}); }},
      {"reduction", "NAME", "replication, or full-, cache-sensitive- or tile-locking [auto]", set_reduction},
      {"device", "NAME", "cpu or cuda [auto: cpu]",
       [](const Entry& e, Request& r) { r.settings.cuda = choice(e, {"auto", "cpu", "cuda"}) == 2; }},
      {"device-memory", "SIZE", "Ceiling on each rank's GPU [what it has free]",
       [](const Entry& e, Request& r) { r.settings.device_memory = memory(e); }},
      {"torus", "SHAPE", "Of the nodes, as 8x8x4 [auto: no links are assumed]", set_torus},
      {"torus-map", "FILE", "Hosts and their coordinates [nodes fill the torus in order]",
       [](const Entry& e, Request& r) { r.settings.torus_map = path(e); }},
      {"calibration", "FILE|off", "From torcc calibrate [TORCC_CALIBRATION, or typical rates]",
       [](const Entry& e, Request& r) { r.settings.calibration = path_unless(e, "off"); }},
  });
  return keys;
}

std::span<const Key> plan_flags() {
  static constexpr auto keys = std::to_array<Key>({
      {"ranks", "N[,N...]", "Several give a table of time and cost [1]", set_ranks},
      {"ranks-per-node", "N", "[as many as this machine has cores for]",
       [](const Entry& e, Request& r) { r.ranks_per_node = whole(e, 1, 4096); }},
      {"threads", "N", "Of each rank [OMP_NUM_THREADS, or a share of this machine]",
       [](const Entry& e, Request& r) { r.threads = whole(e, 1, 4096); }},
      {"node-watts", "W", "The power that a node draws, to predict energy",
       [](const Entry& e, Request& r) { r.node_watts = real(e, 1, 1e6); }},
  });
  return keys;
}

std::span<const Key> import_flags() {
  static constexpr auto keys = std::to_array<Key>({
      {"output", "FILE", "Or -o: the Hamiltonian file to write (required)",
       [](const Entry& e, Request& r) { r.output = path(e); }},
      occupation_key,
  });
  return keys;
}

std::span<const Key> bench_flags() {
  static constexpr auto keys = std::to_array<Key>({
      {"occupied", "N", "Doubly occupied orbitals",
       [](const Entry& e, Request& r) { r.bench.occupied = whole(e, 1, most_orbitals); }},
      {"virtual", "N", "Virtual orbitals",
       [](const Entry& e, Request& r) { r.bench.virtuals = whole(e, 1, most_orbitals); }},
      {"auxiliary", "N", "Auxiliary functions",
       [](const Entry& e, Request& r) { r.bench.auxiliary = whole(e, 1, most_auxiliary); }},
      {"iterations", "N", "To time [3]", [](const Entry& e, Request& r) { r.bench.iterations = whole(e, 1, 1000); }},
      {"triples-seconds", "S", "The longest that (T) is timed for [60]",
       [](const Entry& e, Request& r) { r.bench.triples_seconds = real(e, 0.001, 1e6); }},
      {"collectives", "", "Time the collective operations",
       [](const Entry&, Request& r) { r.bench.collectives = true; }},
  });
  return keys;
}

std::span<const Key> calibrate_flags() {
  static constexpr auto keys = std::to_array<Key>({
      {"output", "FILE", "Or -o: the file to write [calibration.json]",
       [](const Entry& e, Request& r) { r.output = path(e); }},
  });
  return keys;
}
// clang-format on

std::span<const std::string_view> bench_job_keys() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"method", "precision", "diis-size", "triples-error", "seed", "memory", "results", "backend", "storage",
       "scratch", "tiles", "reduction", "device", "device-memory", "torus", "torus-map", "calibration"});
  return names;
}

std::span<const std::string_view> calibrate_job_keys() {
  static constexpr auto names = std::to_array<std::string_view>({"memory", "scratch", "device"});
  return names;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> names) {
  // Relative to the lengths, or short names would win against every abbreviation.
  return std::ranges::min(names, {}, [&](std::string_view name) {
    return static_cast<double>(edits_between(word, name)) / static_cast<double>(word.size() + name.size());
  });
}

}  // namespace torcc
