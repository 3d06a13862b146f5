#include "job/keys.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/error.hpp"
#include "job/values.hpp"

namespace torcc {
namespace {

void set_checkpoint(const Entry& entry, Request& request) {
  for (const std::string_view word : {"on", "yes", "no", "true", "false", "none", "auto"}) {
    if (says(entry, word)) fail(Status::bad_input, "write a path or off, or leave the key out for the default path");
  }
  request.settings.checkpoint = path_unless(entry, "off");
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
      {"backend", "auto|rma", "One-sided MPI", [](const Entry& e, Request&) { choice(e, {"auto", "rma"}); }},
      {"storage", "auto|memory", "Tensors in memory", [](const Entry& e, Request&) { choice(e, {"auto", "memory"}); }},
      {"device", "auto|cpu", "Products on the CPU", [](const Entry& e, Request&) { choice(e, {"auto", "cpu"}); }},
      {"torus", "auto", "No network topology is assumed", [](const Entry& e, Request&) { choice(e, {"auto"}); }},
  });
  return keys;
}

std::span<const Key> plan_flags() {
  static constexpr auto keys = std::to_array<Key>({
      {"ranks", "N", "[1]", [](const Entry& e, Request& r) { r.ranks = whole(e, 1, most_ranks); }},
      {"ranks-per-node", "N", "[as many as this machine has cores for]",
       [](const Entry& e, Request& r) { r.ranks_per_node = whole(e, 1, 4096); }},
      {"threads", "N", "Of each rank [OMP_NUM_THREADS, or a share of this machine]",
       [](const Entry& e, Request& r) { r.threads = whole(e, 1, 4096); }},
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
// clang-format on

std::string_view nearest(std::string_view word, std::span<const std::string_view> names) {
  // Relative to the lengths, or short names would win against every abbreviation.
  return std::ranges::min(names, {}, [&](std::string_view name) {
    return static_cast<double>(edits_between(word, name)) / static_cast<double>(word.size() + name.size());
  });
}

}  // namespace torcc
