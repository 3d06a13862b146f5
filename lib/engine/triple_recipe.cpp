#include "engine/triple_recipe.hpp"

#include "engine/triple_orbits.hpp"
#include "plan/triple_device_memory.hpp"

namespace torcc::triple {
namespace {

using kernels::Source;

/// Finds the row of a panel that belongs to a place of the inner letters. Symmetry allows it in one sector at most.
class RowFinder {
 public:
  struct Row {
    int sector = -1;
    std::uint32_t number = 0;
  };

  RowFinder(const Contribution::Side& side, const Rows& rows) : letters_(side.inner) {
    for (int sector = 0; sector < std::ssize(rows.sectors); ++sector) {
      std::uint32_t number = 0;
      for (const Pair& place : rows.sectors[sector].places) {
        Row& row = rows_.at(place[0]).at(place[1]);
        TORCC_ASSERT(row.sector < 0);
        row = {sector, number++};
      }
    }
  }

  [[nodiscard]] Row at(const Three& place) const {
    return rows_[place[letters_[0]]][letters_[1] < 0 ? 0 : place[letters_[1]]];
  }

 private:
  Pair letters_;
  std::array<std::array<Row, largest_single_chunk>, largest_single_chunk> rows_{};
};

/// Where a contribution's elements lie, on one arrangement: a Source for the first rows, which others step on from.
struct Use {
  struct OfSector {
    Source first, second;  ///< A product of X; or the scalars and the vectors of Y.
    Size per_scalar_row = 0, per_vector_row = 0;
  };
  RowFinder scalars, vectors;
  std::vector<OfSector> sectors;
  bool of_x = true;

  /// False if symmetry makes it vanish at this place.
  bool append(const Three& place, std::vector<Source>& sources) const {
    const RowFinder::Row scalar = scalars.at(place);
    const RowFinder::Row vector = vectors.at(place);
    if (scalar.sector < 0 || scalar.sector != vector.sector) {
      sources.resize(sources.size() + (of_x ? 1 : 2));
      return false;
    }
    const OfSector& sector = sectors[scalar.sector];
    sources.emplace_back(sector.first).origin += scalar.number * sector.per_scalar_row;
    if (!of_x) sources.push_back(sector.second);
    sources.back().origin += vector.number * sector.per_vector_row;
    return true;
  }
};

/// Adds the steps that the first two of the sum's outer letters make in a panel, each line being `per_line` elements.
void add_outer_steps(const Contribution::Side& side, const PanelLayout& panel, std::size_t sector, Size per_line,
                     Source& source) {
  for (int n = 0; n < 2; ++n) {
    const Size step = panel.lines_per_value(sector, n) * per_line;
    if (side.outer[n] == 0) source.first_stride += step;
    if (side.outer[n] == 1) source.second_stride += step;
  }
}

class Writer {
 public:
  Writer(const Form& form, const Cell& cell, Recipe::Scope scope, Size y_elements, Recipe& recipe)
      : form_(form), cell_(cell), is_whole_(scope == Recipe::Scope::cell), y_elements_(y_elements), recipe_(recipe) {}

  void write() {
    const std::vector<Contribution> of_x = plain_contributions(form_, true);
    const std::vector<Contribution> of_y = plain_contributions(form_, false);
    kernels::TripleEnergy& kernel = recipe_.kernel;
    kernel.orbit_size = orbit_size(form_.sum());
    kernel.x_terms = static_cast<int>(of_x.size());
    kernel.y_terms = static_cast<int>(of_y.size());
    kernel.form = form_matrix(form_.sum());
    for (int n = 0; n < kernel.orbit_size; ++n) {
      const Three chunks = permuted(cell_.chunks, orbit_orders[n]);
      if (uses_.contains(chunks)) continue;
      for (const Contribution& part : of_x) uses_[chunks].push_back(use_of(part, chunks));
      for (const Contribution& part : of_y) uses_[chunks].push_back(use_of(part, chunks));
    }
    if (!is_whole_) step_by_task();
    write_table();
  }

 private:
  Use use_of(const Contribution& part, const Three& chunks) {
    const Recipe::Side scalars{part.scalars, chunks};
    const Recipe::Side vectors{part.vectors, chunks};
    Use use{{part.scalars, panel(scalars).rows()}, {part.vectors, panel(vectors).rows()}, {}, part.of_x};
    for (std::size_t n = 0; n < form_.operands()[part.vectors.operand].sectors.size(); ++n) {
      Use::OfSector& sector = use.sectors.emplace_back();
      if (panel(scalars).lines(n) == 0 || panel(vectors).lines(n) == 0) continue;
      sector = part.of_x ? in_product(scalars, vectors, n) : in_operands(scalars, vectors, n);
      sector.first.weight = static_cast<float>(part.weight);
      TORCC_ASSERT(sector.first.weight == part.weight);
    }
    return use;
  }

  [[nodiscard]] PanelLayout panel(const Recipe::Side& side) const { return side.panel(form_, cell_.tiles); }

  Use::OfSector in_product(const Recipe::Side& scalar_side, const Recipe::Side& vector_side, std::size_t sector) {
    const PanelLayout scalars = panel(scalar_side);
    const PanelLayout vectors = panel(vector_side);
    // Where two tiles are the same, so are the whole products of two contributions.
    const auto known = std::ranges::find_if(recipe_.products, [&](const Recipe::Product& other) {
      return is_whole_ && other.sector == sector && panel(other.scalars).name() == scalars.name() &&
             panel(other.vectors).name() == vectors.name();
    });
    const Recipe::Product& product =
        known != recipe_.products.end() ? *known : add_product(scalar_side, vector_side, sector);
    Use::OfSector found{.first = {static_cast<std::uint32_t>(product.offset)},
                        .per_scalar_row = (is_whole_ ? scalars.lines_per_row() : 1) * product.stride,
                        .per_vector_row = vectors.lines_per_row()};
    if (is_whole_) {
      add_outer_steps(scalar_side.side, scalars, sector, product.stride, found.first);
      add_outer_steps(vector_side.side, vectors, sector, 1, found.first);
    }
    return found;
  }

  const Recipe::Product& add_product(const Recipe::Side& scalar_side, const Recipe::Side& vector_side,
                                     std::size_t sector) {
    const PanelLayout scalars = panel(scalar_side);
    const PanelLayout vectors = panel(vector_side);
    const Size rows = is_whole_ ? scalars.lines(sector) : scalars.rows().sectors[sector].count();
    const Size columns =
        is_whole_ ? vectors.lines(sector) : vectors.rows().sectors[sector].count() * vectors.lines_per_row();
    const Size stride = round_up(columns, row_multiple);
    const Size offset = y_elements_ + std::exchange(recipe_.elements, recipe_.elements + rows * stride);
    return recipe_.products.emplace_back(
        Recipe::Product{scalar_side, vector_side, sector, rows, columns, offset, stride});
  }

  Use::OfSector in_operands(const Recipe::Side& scalars, const Recipe::Side& vectors, std::size_t sector) {
    TORCC_ASSERT(sector == 0);
    const Size depth = panel(vectors).depth(0);
    recipe_.kernel.y_depth = static_cast<int>(depth);
    const auto copy_of = [&](const Recipe::Side& operand) {
      const PanelLayout layout = panel(operand);
      const auto [entry, is_new] = copied_.try_emplace(layout.name(), y_used_);
      if (is_new) {
        recipe_.copies.push_back({operand, y_used_});
        y_used_ += layout.elements();
        TORCC_ASSERT(y_used_ <= y_elements_);
      }
      Source source{static_cast<std::uint32_t>(entry->second)};
      add_outer_steps(operand.side, layout, 0, depth, source);
      return source;
    };
    return {copy_of(scalars), copy_of(vectors), panel(scalars).lines_per_row() * depth,
            panel(vectors).lines_per_row() * depth};
  }

  /// The first parameter of X's sources is then the task's number in its batch.
  void step_by_task() {
    for (auto& entry : uses_) {
      for (Use& use : std::span(entry.second).first(recipe_.kernel.x_terms)) {
        for (Use::OfSector& sector : use.sectors) sector.first.first_stride = recipe_.elements;
      }
    }
  }

  void write_table() {
    std::vector<const std::vector<Use>*> of_places(recipe_.kernel.orbit_size);
    for (std::size_t n = 0; n < of_places.size(); ++n)
      of_places[n] = &uses_.at(permuted(cell_.chunks, orbit_orders[n]));
    std::vector<kernels::TripleEnergy::Orbit> orbits;
    std::vector<Source> sources;
    for_each_orbit(form_, cell_.chunks, [&](const Three& places, double level, int repeats) {
      const std::size_t before = sources.size();
      bool has_x = false;
      for (std::size_t n = 0; n < of_places.size(); ++n) {
        const Three place = permuted(places, orbit_orders[n]);
        for (const Use& use : *of_places[n]) has_x = (use.append(place, sources) && use.of_x) || has_x;
      }
      has_x ? orbits.push_back({level, 1.0 / repeats}) : sources.resize(before);
    });
    recipe_.kernel.orbit_count = static_cast<int>(orbits.size());
    static_assert(sizeof(orbits[0]) % alignof(Source) == 0);
    for (const auto bytes : {std::as_bytes(std::span(orbits)), std::as_bytes(std::span(sources))}) {
      recipe_.table.insert(recipe_.table.end(), bytes.begin(), bytes.end());
    }
  }

  const Form& form_;
  Cell cell_;
  bool is_whole_;
  Size y_elements_, y_used_ = 0;
  Recipe& recipe_;
  std::map<Three, std::vector<Use>> uses_;  ///< By arrangement: those of X, then those of Y.
  std::map<PanelName, Size> copied_;
};

}  // namespace

std::vector<Size> Recipe::shape_of(const Form& form, const Cell& cell) {
  std::vector<Size> shape(cell.chunks.begin(), cell.chunks.end());
  for (int n = 0; n < 3; ++n) {
    const Stretch& tile = form.grid().tiles()[cell.tiles[n]];
    const int next = cell.tiles[(n + 1) % 3];
    shape.insert(shape.end(), {tile.tile, tile.range.size(), std::clamp(cell.tiles[n] - next, -1, 1)});
  }
  return shape;
}

Recipe::Recipe(const Form& form, const Cell& cell, Scope scope, Size y_elements) {
  Writer(form, cell, scope, y_elements, *this).write();
}

}  // namespace torcc::triple
