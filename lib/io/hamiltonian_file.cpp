#include "io/hamiltonian_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/precision.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "io/arrays.hpp"
#include "io/durable.hpp"

namespace torcc {
namespace {

constexpr Size format_version = 1;
constexpr std::array<const char*, 2> spin_names{"alpha", "beta"};

Reference read_reference(const hdf5::File& file) {
  const std::string text = file.text_attribute("reference");
  for (const Reference reference : {Reference::rhf, Reference::uhf, Reference::rohf}) {
    if (lower_case(text) == name_of(reference)) return reference;
  }
  fail(Status::bad_input, "{}: attribute 'reference' is '{}'; it must be rhf, uhf or rohf", file.where(), text);
}

Size row_count(const hdf5::Dataset& dataset, Size most, const char* meaning) {
  const hdf5::Extents shape = dataset.shape();
  if (shape.size() != 2) {
    fail(Status::bad_input, "{} has {} dimensions; its shape must have 2", dataset.where(), shape.size());
  }
  if (shape[0] < 1 || shape[0] > most) {
    fail(Status::bad_input, "{} has {} rows; torcc takes from 1 to {} {}", dataset.where(), shape[0], most, meaning);
  }
  return shape[0];
}

SpinOrbitals read_spin(const hdf5::Group& group, const IntegralsHeader& header, bool with_irreps) {
  require_shape(group.dataset("factors"), {header.auxiliary, triangle(header.orbitals)});
  SpinOrbitals spin;
  spin.occupation = read_labels(group.dataset("occupation"), header.orbitals, 1);
  if (with_irreps) spin.irreps = read_labels(group.dataset("irrep"), header.orbitals, 7);
  spin.fock = read_symmetric(group.dataset("fock"), header.orbitals);
  return spin;
}

IntegralsHeader read_header(const hdf5::File& file) {
  if (const Size version = file.integer_attribute("version"); version != format_version) {
    fail(Status::bad_input, "{}: attribute 'version' is {}, but this torcc reads version {}; {}", file.where(), version,
         format_version, version > format_version ? "use a newer torcc" : "make the file again");
  }
  IntegralsHeader header;
  header.reference = read_reference(file);
  header.reference_energy = read_finite(file, "reference_energy");
  if (file.has_attribute("approximation")) header.approximation = file.text_attribute("approximation");
  const bool restricted = header.reference == Reference::rhf;
  if (restricted && file.has("beta")) {
    fail(Status::bad_input, "{}: attribute 'reference' is rhf, yet there is a group /beta; say uhf or rohf, or drop it",
         file.where());
  }
  const hdf5::Group alpha = file.group("alpha");
  header.orbitals = row_count(alpha.dataset("fock"), most_orbitals, "orbitals");
  header.auxiliary = row_count(alpha.dataset("factors"), most_auxiliary, "auxiliary functions");
  if (file.has_attribute("core_orbitals")) {
    header.core_orbitals = static_cast<int>(read_count(file, "core_orbitals", 0, header.orbitals));
  }
  const bool with_irreps = file.has("alpha/irrep") || file.has("beta/irrep");
  header.spins.push_back(read_spin(alpha, header, with_irreps));
  if (!restricted) header.spins.push_back(read_spin(file.group("beta"), header, with_irreps));
  if (std::ranges::all_of(header.spins, [](const auto& spin) { return std::ranges::count(spin.occupation, 1) == 0; })) {
    fail(Status::bad_input, "{}: /alpha/occupation is all 0; mark the occupied orbitals with 1", file.where());
  }
  return header;
}

class HamiltonianFile final : public Integrals {
 public:
  HamiltonianFile(const World& world, const std::filesystem::path& path) {
    world.agree([&] {
      file_ = hdf5::File(path);
      if (world.is_root()) header_ = read_header(file_);
    });
    broadcast(world, header_);
    world.agree([&] {
      for (std::size_t spin = 0; spin < header_.spins.size(); ++spin) {
        factors_.push_back(file_.group(spin_names.at(spin)).dataset("factors"));
      }
    });
  }

  [[nodiscard]] const IntegralsHeader& header() const override { return header_; }

  void read_factors(int spin, Range rows, std::span<double> values) const override {
    // Not on opening: a job can be planned from a file whose factors are declared but not yet computed.
    if (!known_written_.at(spin)) require_written(factors_.at(spin));
    known_written_[spin] = true;
    factors_[spin].read({rows.begin, 0}, {rows.size(), triangle(header_.orbitals)}, values);
    require_finite(factors_[spin], rows.begin, values);
  }

  [[nodiscard]] Size resident_bytes() const override {
    return std::ssize(factors_) * (factors_[0].cache_bytes() + header_.orbitals * header_.orbitals * real_bytes);
  }

 private:
  hdf5::File file_;
  IntegralsHeader header_;
  std::vector<hdf5::Dataset> factors_;
  mutable std::array<bool, 2> known_written_{};
};

void write_spin(const hdf5::Group& group, const Integrals& integrals, int spin) {
  const IntegralsHeader& header = integrals.header();
  const SpinOrbitals& orbitals = header.spins[spin];
  group.store("fock", {header.orbitals, header.orbitals}, orbitals.fock.values);
  group.store("occupation", {header.orbitals}, orbitals.occupation);
  if (!orbitals.irreps.empty()) group.store("irrep", {header.orbitals}, orbitals.irreps);
  const Size pairs = triangle(header.orbitals);
  const hdf5::Dataset factors = group.create_dataset("factors", {header.auxiliary, pairs}, hdf5::Element::fp64);
  for_factor_batches(integrals, spin, {0, header.auxiliary}, [&](Range rows, std::span<const double> values) {
    factors.write({rows.begin, 0}, {rows.size(), pairs}, values);
  });
}

void write_file(const Integrals& integrals, const std::filesystem::path& path) {
  const IntegralsHeader& header = integrals.header();
  hdf5::File file(path, hdf5::Access::create);
  file.set_text("format", hamiltonian_format);
  file.set_integer("version", format_version);
  file.set_text("reference", name_of(header.reference));
  file.set_real("reference_energy", header.reference_energy);
  if (!header.approximation.empty()) file.set_text("approximation", header.approximation);
  if (header.core_orbitals) file.set_integer("core_orbitals", *header.core_orbitals);
  for (int spin = 0; spin < std::ssize(header.spins); ++spin) {
    write_spin(file.create_group(spin_names.at(spin)), integrals, spin);
  }
  file.close();
}

void replace_file(const Integrals& integrals, const std::filesystem::path& path) {
  const std::filesystem::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  try {
    write_file(integrals, draft);
    sync_file(draft);
    rename_durably(draft, path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

bool may_be_replaced(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!exists(path, ignored) || (is_regular_file(path, ignored) && is_empty(path, ignored))) return true;
  try {
    return kind_of_file(path) == FileKind::hamiltonian;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<Integrals> open_hamiltonian(const World& world, const std::filesystem::path& path) {
  return std::make_unique<HamiltonianFile>(world, path);
}

void write_hamiltonian(const World& world, const Integrals& integrals, const std::filesystem::path& path) {
  world.agree([&] {
    if (!world.is_root()) return;
    if (!may_be_replaced(path)) {
      fail(Status::bad_input, "{} exists and is not a Hamiltonian file; choose another name, or remove it",
           path.string());
    }
    replace_file(integrals, path);
  });
}

void for_factor_batches(const Integrals& integrals, int spin, Range rows,
                        const std::function<void(Range, std::span<const double>)>& use) {
  constexpr Size batch_elements = Size{1} << 20;
  const Size pairs = triangle(integrals.header().orbitals);
  std::vector<double> values;
  in_pieces(rows.size(), ceil_div(batch_elements, pairs), [&](Range piece) {
    const Range batch = within(rows, piece);
    values.resize(batch.size() * pairs);
    integrals.read_factors(spin, batch, values);
    use(batch, values);
  });
}

void broadcast(const World& world, IntegralsHeader& header) {
  world.broadcast_value(header.reference);
  world.broadcast_value(header.reference_energy);
  world.broadcast(header.approximation);
  world.broadcast(header.origin);
  world.broadcast_value(header.source_hash);
  world.broadcast_value(header.core_orbitals);
  world.broadcast_value(header.orbitals);
  world.broadcast_value(header.auxiliary);
  header.spins.resize(header.reference == Reference::rhf ? 1 : 2);
  for (SpinOrbitals& spin : header.spins) {
    spin.fock.rows = spin.fock.columns = header.orbitals;
    world.broadcast(spin.fock.values);
    world.broadcast(spin.occupation);
    world.broadcast(spin.irreps);
  }
}

}  // namespace torcc
