#include "orbitals/loader.hpp"

#include "orbitals/adaptation.hpp"
#include "orbitals/description.hpp"
#include "orbitals/fingerprint.hpp"
#include "orbitals/natural.hpp"
#include "orbitals/rotation.hpp"
#include "orbitals/semicanonical.hpp"
#include "plan/tiling.hpp"

namespace torcc {
namespace {

/// Eh. Forbidden integrals move the energy only in second order, and most of them weigh little in it.
constexpr double integral_tolerance = 3e-5;

/// What is settled about a calculation before its orbitals are. The outline and the Loader make their stages from it.
struct Setting {
  const IntegralsHeader& header;
  int ranks = 1;
  TileSize tile_size = TileSize::medium;
  Labels labels;
  std::optional<FactorBlocks> adapted;

  [[nodiscard]] std::vector<Segment> auxiliary() const {
    return adapted ? adapted->tensor.shape().space(0).segments() : std::vector<Segment>{{header.auxiliary}};
  }

  [[nodiscard]] Spaces spaces(const Orbitals& orbitals) const {
    return tile_spaces(orbitals.occupied_segments(), orbitals.virtual_segments(), auxiliary(), ranks, tile_size);
  }

  /// Adds what stays through all stages: the adapted factors, two sets of orbitals, their blocks and the pair tables.
  [[nodiscard]] Stage complete(Stage stage) const {
    if (adapted) stage.held.push_back(adapted->tensor);
    constexpr Size matrices_per_spin = 5;
    stage.own_bytes += matrices_per_spin * std::ssize(header.spins) * header.orbitals * header.orbitals * real_bytes;
    return stage;
  }

  [[nodiscard]] Stage loading_stage(const Hamiltonian& hamiltonian, const Orbitals& orbitals) const {
    Stage stage{"loading", {hamiltonian.factors, hamiltonian.fock}};
    stage.own_bytes = rotation_bytes(header, labels, orbitals);
    return complete(stage);
  }
};

/// Calls `use(spin, rows, values)` with this rank's share of the file's factors.
template <class Use>
void read_share(const World& world, const Integrals& integrals, Use use) {
  const IntegralsHeader& header = integrals.header();
  const Batch batch(header.orbitals, triangle(header.orbitals));
  world.agree([&] {
    for (int spin = 0; spin < std::ssize(header.spins); ++spin) {
      in_batches(share(header.auxiliary, world.size(), world.rank()), header.orbitals, [&](Range rows) {
        const std::span<double> values = batch.first(rows.size() * triangle(header.orbitals));
        integrals.read_factors(spin, rows, values);
        use(spin, rows, values);
      });
    }
  });
}

}  // namespace

Outline outline(const IntegralsHeader& header, const OrbitalSettings& settings, int ranks) {
  const Size frozen = frozen_count(header, settings);
  Setting setting{header, ranks, settings.tile_size, labels_of(header, settings.symmetry)};
  const Orbitals orbitals =
      make_semicanonical(header, setting.labels, frozen, [](const auto& problems) { return diagonalize(problems); });
  std::vector<Stage> stages;
  if (setting.labels.used()) {
    const Adaptation adaptation(header, setting.labels);
    const Adaptation::Projection projection = adaptation.projection(adaptation.estimated_counts());
    stages = {adaptation.gram_stage(ranks), projection.stage};
    setting.adapted = projection.adapted;
  }
  const Hamiltonian hamiltonian(setting.spaces(orbitals));
  stages.push_back(setting.loading_stage(hamiltonian, orbitals));
  if (settings.fno_threshold > 0) stages.push_back(setting.complete(NaturalOrbitals(hamiltonian).stage(ranks)));
  return {hamiltonian.spaces, orbitals, stages,
          describe_orbitals(header, settings, setting.labels, orbitals, setting.auxiliary())};
}

struct Loader::State {
  World world;
  Engine& engine;
  const Integrals& integrals;
  OrbitalSettings settings;
  Setting setting;
  FactorHash hash;
  Fingerprint fingerprint{};
  Orbitals semicanonical;

  void hash_factors() {
    read_share(world, integrals, [&](int spin, Range rows, std::span<double> values) { hash.add(spin, rows, values); });
  }

  /// Gives up the labels if the integrals break them.
  void hash_and_adapt_factors() {
    const Adaptation adaptation(setting.header, setting.labels);
    engine.enter(adaptation.gram_stage(world.size()));
    hash_and_sort_factors(adaptation);
    adaptation.form_gram_matrices(engine);
    if (const double norm = adaptation.forbidden_norm(world, engine); norm > integral_tolerance) {
      setting.labels = no_labels(
          setting.header, fmt::format("the two-electron integrals break the file's irrep labels by {:.1e} Eh; {:.0e} "
                                      "is allowed",
                                      norm, integral_tolerance));
      return;
    }
    setting.adapted = adaptation.adapt(world, engine, adaptation.combinations(world, engine));
  }

  void hash_and_sort_factors(const Adaptation& adaptation) {
    const Batch room(setting.header.orbitals, triangle(setting.header.orbitals));
    read_share(world, integrals, [&](int spin, Range rows, std::span<double> values) {
      hash.add(spin, rows, values);
      adaptation.take(engine, spin, rows, values, room);
    });
  }

  /// Sums in fp32 lose least if their small terms come first. Adapted factors are in that order; a file's, which come
  /// from a Cholesky decomposition of the integrals or of a metric, are in the opposite one.
  void read_factors(int spin, int irrep, Range rows, std::span<double> values) const {
    if (setting.adapted) return engine.read(setting.adapted->tensor, setting.adapted->box(spin, irrep, rows), values);
    const Size count = setting.header.auxiliary, length = triangle(setting.header.orbitals);
    integrals.read_factors(spin, {count - rows.end, count - rows.begin}, values);
    for (Size low = 0, high = rows.size() - 1; low < high; ++low, --high) {
      std::ranges::swap_ranges(values.subspan(low * length, length), values.subspan(high * length, length));
    }
  }
};

Loader::Loader(const World& world, Engine& engine, const Integrals& integrals, const OrbitalSettings& settings) {
  const IntegralsHeader& header = integrals.header();
  const Size frozen = frozen_count(header, settings);
  state_ =
      std::make_unique<State>(State{world,
                                    engine,
                                    integrals,
                                    settings,
                                    {header, world.size(), settings.tile_size, labels_of(header, settings.symmetry)}});
  const Labels& labels = state_->setting.labels;
  labels.used() ? state_->hash_and_adapt_factors() : state_->hash_factors();
  state_->fingerprint = state_->hash.fingerprint(world, header, labels, frozen, settings.fno_threshold);
  state_->semicanonical =
      make_semicanonical(header, labels, frozen, [&](const auto& problems) { return diagonalize(world, problems); });
}

Loader::~Loader() = default;

Fingerprint Loader::fingerprint() const { return state_->fingerprint; }
Spaces Loader::spaces(const Orbitals& orbitals) const { return state_->setting.spaces(orbitals); }

Orbitals Loader::make_orbitals() {
  const State& state = *state_;
  if (state.settings.fno_threshold <= 0) return state.semicanonical;
  const NaturalOrbitals natural(load(state.semicanonical));
  state.engine.enter(state.setting.complete(natural.stage(state.world.size())));
  return natural.find(state.world, state.engine, state.semicanonical, state.settings.fno_threshold);
}

Hamiltonian Loader::load(const Orbitals& orbitals) {
  const State& state = *state_;
  Hamiltonian hamiltonian(spaces(orbitals));
  state.engine.enter(state.setting.loading_stage(hamiltonian, orbitals));
  write_hamiltonian(state.world, state.engine, hamiltonian, state.setting.header, state.setting.labels, orbitals,
                    std::bind_front(&State::read_factors, &state));
  return hamiltonian;
}

std::vector<std::string> Loader::describe(const Orbitals& orbitals) const {
  const Setting& setting = state_->setting;
  return describe_orbitals(setting.header, state_->settings, setting.labels, orbitals, setting.auxiliary());
}

}  // namespace torcc
