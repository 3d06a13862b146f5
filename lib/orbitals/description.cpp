#include "orbitals/description.hpp"

#include <algorithm>
#include <cmath>

namespace torcc {
namespace {

constexpr double degeneracy = 1e-5;  ///< Eh
constexpr Size energies_per_line = 8;

class Description {
 public:
  Description(const IntegralsHeader& header, const Orbitals& orbitals) : header_(header), orbitals_(orbitals) {}

  void add_reference() {
    constexpr std::array texts{"RHF", "UHF", "ROHF, made semicanonical in each spin and then frozen"};
    add("Reference", texts[static_cast<int>(header_.reference)]);
  }

  void add_spaces() {
    for_each_spin([&](const OrbitalSet& set, const std::string& spin) {
      add("Orbitals" + spin,
          fmt::format("{} frozen, {} occupied, {} virtual", set.frozen, set.occupied, set.virtual_range().size()));
    });
  }

  void add_natural_orbitals(double threshold) {
    if (!orbitals_.full_mp2) return;
    for_each_spin([&](const OrbitalSet& set, const std::string& spin) {
      add("Natural" + spin,
          fmt::format("{} of {} virtual orbitals kept, with occupations above {:g}", set.virtual_range().size(),
                      header_.orbitals - set.virtual_range().begin, threshold));
    });
  }

  void add_frozen_core() {
    for_each_spin([&](const OrbitalSet& set, const std::string& spin) {
      in_pieces(set.frozen, energies_per_line, [&](Range piece) {
        std::string energies;
        for (Size n = piece.begin; n < piece.end; ++n) energies += fmt::format("{:.5f} ", set.energies[n]);
        add(piece.begin == 0 ? "Frozen" + spin : "", energies + "Eh");
      });
    });
    if (std::ranges::any_of(orbitals_.spins, splits_degenerate_level)) {
      add("Warning", "frozen-core splits a degenerate level, so the energy depends on an arbitrary choice within it");
    }
    const Size frozen = orbitals_.spins.front().frozen;
    if (const Size core = header_.core_orbitals.value_or(0); frozen < core) {
      add("Note", fmt::format("the core is correlated: the file has core_orbitals = {}, and frozen-core is {}; "
                              "frozen-core = auto freezes it",
                              core, frozen));
    }
  }

  void add_symmetry(const Labels& labels, const std::vector<Segment>& auxiliary) {
    add("Auxiliary", fmt::format("{} functions", header_.auxiliary));
    if (!labels.used()) return add("Symmetry", "not used: " + labels.why_unused);
    int top = 0;
    for (const std::vector<int>& irreps : labels.irreps) top = std::max(top, std::ranges::max(irreps));
    for (const Segment& segment : auxiliary) top = std::max(top, segment.irrep);
    add_by_irrep("Symmetry, irrep", top, [](int irrep) { return irrep; });
    for_each_spin([&](const OrbitalSet& set, const std::string& spin) {
      const auto add_range = [&](const std::string& title, Range range) {
        add_by_irrep(title + spin, top, [&](int irrep) {
          return std::count(set.irreps.begin() + range.begin, set.irreps.begin() + range.end, irrep);
        });
      };
      add_range("  frozen", {0, set.frozen});
      add_range("  occupied", set.occupied_range());
      add_range("  virtual", set.virtual_range());
    });
    add_by_irrep("  auxiliary", top, [&](int irrep) {
      const auto found = std::ranges::find(auxiliary, irrep, &Segment::irrep);
      return found == auxiliary.end() ? 0 : found->size;
    });
  }

  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  static bool splits_degenerate_level(const OrbitalSet& set) {
    const auto correlated = std::span(set.energies).subspan(set.frozen, set.occupied);
    return set.frozen > 0 && std::ranges::any_of(correlated, [&](double energy) {
             return energy - set.energies[set.frozen - 1] < degeneracy;
           });
  }

  void add(const std::string& title, const std::string& text) {
    lines_.push_back(fmt::format("{:<18}{}", title, text));
  }

  void add_by_irrep(const std::string& title, int top, const std::function<Size(int)>& count) {
    std::string text;
    for (int irrep = 0; irrep <= top; ++irrep) text += fmt::format("{:>6}", count(irrep));
    add(title, text);
  }

  void for_each_spin(const std::function<void(const OrbitalSet&, const std::string&)>& use) const {
    if (orbitals_.spins.size() == 1) return use(orbitals_.spins.front(), "");
    use(orbitals_.spins.front(), ", alpha");
    use(orbitals_.spins.back(), ", beta");
  }

  const IntegralsHeader& header_;
  const Orbitals& orbitals_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> describe_orbitals(const IntegralsHeader& header, const OrbitalSettings& settings,
                                           const Labels& labels, const Orbitals& orbitals,
                                           const std::vector<Segment>& auxiliary) {
  Description description(header, orbitals);
  description.add_reference();
  description.add_spaces();
  description.add_natural_orbitals(settings.fno_threshold);
  description.add_frozen_core();
  description.add_symmetry(labels, auxiliary);
  return description.lines();
}

}  // namespace torcc
