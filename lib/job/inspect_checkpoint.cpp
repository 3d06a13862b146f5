#include "job/inspect_checkpoint.hpp"

#include <algorithm>

#include "job/checkpoint.hpp"

namespace torcc {
namespace {

void describe_orbitals(const Log& log, const Orbitals& orbitals) {
  for (std::size_t spin = 0; spin < orbitals.spins.size(); ++spin) {
    const OrbitalSet& set = orbitals.spins[spin];
    const Size dropped = set.rotation.columns - set.rotation.rows;
    const char* name = orbitals.spins.size() == 1 ? "Orbitals" : spin == 0 ? "Alpha orbitals" : "Beta orbitals";
    log("  {:<16}{} frozen, {} occupied, {} virtual{}", name, set.frozen, set.occupied, set.virtual_range().size(),
        orbitals.full_mp2 ? fmt::format(" (natural; {} dropped)", dropped) : "");
  }
  const bool symmetric = std::ranges::any_of(orbitals.spins[0].irreps, [](int irrep) { return irrep != 0; });
  log("  Symmetry        {}", symmetric ? "used" : "none");
}

void describe_ccsd(const Log& log, const SavedState& saved) {
  const Progress& progress = saved.progress;
  if (progress.history.empty()) return log("  CCSD            not begun");
  const Iteration& last = progress.history.back();
  log("  CCSD            {} after {} iterations: correlation energy {:.10f} Eh, last change {:.1e} Eh, last step "
      "{:.1e}",
      progress.ccsd ? "converged" : "unfinished", progress.history.size(), last.energy, last.energy_change,
      last.step_norm);
  const checkpoint::Contents& contents = saved.file.contents();
  log("  Amplitudes      {}, and {} DIIS entries", contents.offsets.back(), contents.vectors.size() / 2);
}

}  // namespace

bool inspect_checkpoint(const World& world, const Log& log, const std::filesystem::path& path) {
  if (has_format(world, path, triples_format)) {
    const checkpoint::Reader verified(world, path);
    log("{}: the progress of (T) that goes with a checkpoint. Its checksum is right.", path.string());
    return true;
  }
  if (!has_format(world, path, checkpoint_format)) return false;
  const SavedState saved(world, path);
  const Progress& progress = saved.progress;
  log("{}: a checkpoint, format version {}", path.string(), checkpoint::format_version);
  log("  Fingerprint     {:016x}{:016x}", progress.fingerprint[0], progress.fingerprint[1]);
  describe_orbitals(log, *progress.orbitals);
  log("  MP2             correlation energy {:.10f} Eh", progress.mp2->total());
  describe_ccsd(log, saved);
  const std::filesystem::path triples = triples_path(path);
  const bool has_triples = exists_on_root(world, triples) && !read_triples(world, triples, saved).empty();
  log("  (T)             {}", has_triples ? "saved in " + triples.string() : "not begun");
  for (int vector = 0; vector < std::ssize(saved.file.contents().vectors); ++vector) saved.file.verify(vector);
  log("All checksums are right.");
  return true;
}

}  // namespace torcc
