#include "io/integrals.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "io/fcidump.hpp"
#include "io/hamiltonian_file.hpp"
#include "io/hdf5.hpp"
#include "io/import.hpp"
#include "io/trexio.hpp"

namespace torcc {
namespace {

void require_regular_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto found = status(path, error);
  if (error) fail(Status::bad_input, "{} cannot be opened ({}); check the path", path.string(), error.message());
  if (is_directory(found)) {
    fail(Status::bad_input, "{} is a directory; name a file (of TREXIO's back ends, torcc reads HDF5)", path.string());
  }
  if (!is_regular_file(found)) fail(Status::bad_input, "{} is a pipe or a device; save it as a file", path.string());
  if (is_empty(path, error)) fail(Status::bad_input, "{} is empty; copy or make it again", path.string());
}

FileKind kind_of_hdf5(const hdf5::File& file) {
  if (!file.has_attribute("format")) {
    if (file.has("mo") && file.has("electron")) return FileKind::trexio;
    fail(Status::bad_input,
         "{} is HDF5, but has neither the attribute 'format' of a Hamiltonian file nor the groups of TREXIO; make a "
         "Hamiltonian file with torcc-prepare",
         file.where());
  }
  const std::string format = file.text_attribute("format");
  if (format == hamiltonian_format) return FileKind::hamiltonian;
  if (format == checkpoint_format) return FileKind::checkpoint;
  fail(Status::bad_input, "{}: attribute 'format' is '{}'; a Hamiltonian file has '{}'", file.where(), format,
       hamiltonian_format);
}

void describe_spin(const SpinOrbitals& spin, const char* name, const Log& log) {
  double mixing = 0;
  double off_diagonal = 0;
  for (Size p = 0; p < spin.fock.rows; ++p) {
    for (Size q = 0; q < p; ++q) {
      double& largest = spin.occupation[p] == spin.occupation[q] ? off_diagonal : mixing;
      largest = std::max(largest, std::abs(spin.fock(p, q)));
    }
  }
  const Size occupied = std::ranges::count(spin.occupation, 1);
  log("{:<20}{} occupied, {} virtual", name, occupied, spin.fock.rows - occupied);
  if (occupied > 0) log("  occupied          {}", list_orbitals(spin.occupation));
  log("  Fock matrix       largest occupied-virtual element {:.1e}, other off-diagonal {:.1e}", mixing, off_diagonal);
  if (spin.irreps.empty()) return;
  std::string counts;
  for (int irrep = 0; irrep <= std::ranges::max(spin.irreps); ++irrep) {
    counts += fmt::format("{} ", std::ranges::count(spin.irreps, irrep));
  }
  log("  in each irrep     {}(as labelled)", counts);
}

}  // namespace

const char* name_of(Reference reference) {
  if (reference == Reference::rhf) return "rhf";
  return reference == Reference::uhf ? "uhf" : "rohf";
}

FileKind kind_of_file(const std::filesystem::path& path) {
  require_regular_file(path);
  if (hdf5::has_signature(path)) return kind_of_hdf5(hdf5::File(path));
  LineReader lines(path);
  if (is_fcidump(lines)) return FileKind::fcidump;
  fail(Status::bad_input,
       "{} is neither HDF5 nor an FCIDUMP, which begins with &FCI and is UTF-8 text, plain or gzip; name such a file, "
       "or make one with torcc-prepare",
       path.string());
}

std::unique_ptr<Integrals> open_integrals(const World& world, const std::filesystem::path& path,
                                          const std::string& occupation, std::optional<Size> memory) {
  FileKind kind{};
  world.agree([&] {
    if (world.is_root()) kind = kind_of_file(path);
  });
  world.broadcast_value(kind);
  if (kind == FileKind::checkpoint) {
    fail(Status::bad_input, "{} is a checkpoint; name the Hamiltonian, FCIDUMP or TREXIO file", path.string());
  }
  const std::optional<OrbitalLists> occupied = parse_occupation(occupation);
  if (kind == FileKind::hamiltonian) {
    if (!occupied) return open_hamiltonian(world, path);
    fail(Status::bad_input, "{} is a Hamiltonian file, whose Fock matrix fixes its occupation; remove the key",
         path.string());
  }
  const Size bytes = memory.value_or(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return import_on_root(world, occupied, [&] {
    if (kind == FileKind::trexio) return read_trexio(path, bytes);
    LineReader lines(path);
    return read_fcidump(lines, bytes);
  });
}

void inspect_integrals(const World& world, const Integrals& integrals, const Log& log) {
  const IntegralsHeader& header = integrals.header();
  log("Reference           {}, {:.10f} Eh", name_of(header.reference), header.reference_energy);
  if (!header.origin.empty()) log("Determinant         {}", header.origin);
  log("Orbitals            {}", header.orbitals);
  if (header.core_orbitals) log("Core orbitals       {}", *header.core_orbitals);
  log("Auxiliary functions {}", header.auxiliary);
  if (!header.approximation.empty()) log("Approximation       {}", header.approximation);
  describe_spin(header.spins[0], header.spins.size() == 1 ? "Each spin" : "Alpha", log);
  if (header.spins.size() == 2) describe_spin(header.spins[1], "Beta", log);
  world.agree([&] {
    for (int spin = 0; spin < std::ssize(header.spins); ++spin) {
      for_factor_batches(integrals, spin, share(header.auxiliary, world.size(), world.rank()), [](auto, auto) {});
    }
  });
  log("Factors             all readable and finite");
}

}  // namespace torcc
