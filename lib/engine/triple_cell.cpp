#include "engine/triple_cell.hpp"

#include "engine/triple_orbits.hpp"

namespace torcc::triple {
namespace {

/// With the chunks of a paired contribution's two vector operands exchanged.
Three mirrored(const Contribution& part, Three chunks) {
  std::swap(chunks[part.vectors.inner[0]], chunks[part.partner->inner[0]]);
  return chunks;
}

class Builder {
 public:
  Builder(const Form& form, const Cell& cell)
      : form_(form),
        sum_(form.sum()),
        cell_(cell),
        layout_(form.grid()),
        arrangements_(form.grid().arrangements(cell.chunks)) {}

  LaneProgram build(PanelCache& cache) {
    panels_ = cache.fetch(form_.panels(cell_));
    for_each_product([&](const Use& use) { use.contribution.partner ? add_paired(use) : add_product(use); });
    program_.orbit_size = orbit_size(sum_);
    program_.form = form_matrix(sum_);
    add_orbits();
    return std::move(program_);
  }

 private:
  struct Use {
    const Contribution& contribution;
    PanelName vectors, scalars;
    Three chunks{};
    std::size_t sector = 0;
  };

  template <class Visit>
  void for_each_product(const Visit& visit) const {
    for (const Contribution& part : form_.contributions()) {
      for (const Three& chunks : arrangements_) {
        Use use{part, part.vectors.panel(cell_.tiles, chunks), part.scalars.panel(cell_.tiles, chunks), chunks};
        const auto& columns = form_.rows(use.vectors).sectors;
        const auto& rows = form_.rows(use.scalars).sectors;
        for (; use.sector < rows.size(); ++use.sector) {
          if (rows[use.sector].count() > 0 && columns[use.sector].count() > 0) visit(use);
        }
      }
    }
  }

  [[nodiscard]] LaneOffset cube(const Three& chunks) const {
    return static_cast<LaneOffset>(std::ranges::find(arrangements_, chunks) - arrangements_.begin()) * layout_.cube;
  }

  [[nodiscard]] MovingAddress address(const Contribution::Side& side, const PanelName& name, Size offset) const {
    MovingAddress found{panels_.at(name) + offset};
    for (int n = 0; n < 2; ++n) {
      if (side.outer[n] == 0 || side.outer[n] == 1) found.strides[side.outer[n]] = form_.outer_stride(name, n);
    }
    return found;
  }

  [[nodiscard]] LaneOffset offset(const Contribution::Side& side, Pair places) const {
    return places[0] * layout_.strides[side.inner[0]] +
           (side.inner[1] < 0 ? 0 : places[1] * layout_.strides[side.inner[1]]);
  }

  /// Products of the same vectors are joined, so that these pass through the cache once.
  LaneProduct& product_of(const Use& use) {
    const Rows::OfSector& columns = form_.rows(use.vectors).sectors[use.sector];
    const MovingAddress vectors = address(use.contribution.vectors, use.vectors, columns.offset * lane_count);
    auto& products = use.contribution.of_x ? program_.added : program_.dotted;
    const auto same = std::ranges::find_if(products, [&](const LaneProduct& other) {
      return other.vectors.origin.bytes == vectors.origin.bytes && other.vectors.strides == vectors.strides;
    });
    if (same != products.end()) return *same;
    const Size depth = form_.operands()[use.vectors.operand].sectors[use.sector].depth;
    return products.emplace_back(LaneProduct{vectors, columns.count(), depth});
  }

  void add_product(const Use& use) {
    const Contribution& part = use.contribution;
    LaneProduct& product = product_of(use);
    const Size first_column_offset = std::ssize(product.column_offsets);
    for (const Pair& column : form_.rows(use.vectors).sectors[use.sector].places) {
      product.column_offsets.push_back(cube(use.chunks) + offset(part.vectors, column));
    }
    const Rows::OfSector& rows = form_.rows(use.scalars).sectors[use.sector];
    for (const Range& range : rows.strips()) {
      LaneProduct::Strip strip{address(part.scalars, use.scalars, rows.offset + range.begin * product.depth),
                               part.weight,
                               static_cast<int>(range.size()),
                               {},
                               first_column_offset};
      for (int r = 0; r < strip.rows; ++r) strip.row_offsets[r] = offset(part.scalars, rows.places[range.begin + r]);
      product.strips.push_back(strip);
    }
  }

  [[nodiscard]] PairedProduct::Side paired_side(const Contribution& part, const Three& chunks) const {
    // The side's chunk is that of the first vectors, so the others are named from the mirrored arrangement.
    const Three mirror = mirrored(part, chunks);
    const auto at = [&](const Contribution::Side& side, const Three& in) {
      return address(side, side.panel(cell_.tiles, in), 0);
    };
    const Size count = form_.grid().chunks()[chunks[part.vectors.inner[0]]].size();
    return {at(part.vectors, chunks), at(*part.partner, mirror), at(part.scalars, mirror), static_cast<int>(count),
            cube(chunks)};
  }

  /// One serves an arrangement and its mirror image.
  void add_paired(const Use& use) {
    const Contribution& part = use.contribution;
    const int x = part.vectors.inner[0];
    const int z = part.partner->inner[0];
    if (use.chunks[x] < use.chunks[z]) return;
    const Rows::OfSector& rows = form_.rows(use.scalars).sectors[use.sector];
    PairedProduct product{.sides = {paired_side(part, use.chunks)},
                          .depth = form_.operands()[use.scalars.operand].sectors[use.sector].depth,
                          .strips = rows.strips(),
                          .weight = part.weight,
                          .x_stride = layout_.strides[x],
                          .row_stride = layout_.strides[part.scalars.inner[1]],
                          .z_stride = layout_.strides[z],
                          .scratch = layout_.scratch};
    std::erase_if(product.strips, [&](const Range& strip) { return strip.end > rows.run; });
    if (use.chunks[x] != use.chunks[z]) product.sides.push_back(paired_side(part, mirrored(part, use.chunks)));
    program_.paired.push_back(std::move(product));
  }

  /// Which vectors of the work array X reaches.
  [[nodiscard]] std::vector<char> touched() const {
    std::vector<char> marks(layout_.scratch / lane_count, program_.paired.empty() ? 0 : 1);
    if (!program_.paired.empty()) return marks;  // Those are dense.
    for (const LaneProduct& product : program_.added) {
      for (const LaneProduct::Strip& strip : product.strips) {
        for (const LaneOffset column :
             std::span(product.column_offsets).subspan(strip.first_column_offset, product.columns)) {
          for (int r = 0; r < strip.rows; ++r) marks[(column + strip.row_offsets[r]) / lane_count] = 1;
        }
      }
    }
    return marks;
  }

  void add_orbits() {
    const std::vector<char> marks = touched();
    std::array<LaneOffset, 6> cubes{};
    for (int n = 0; n < program_.orbit_size; ++n) cubes[n] = cube(permuted(cell_.chunks, orbit_orders[n]));
    for_each_orbit(form_, cell_.chunks, [&](const Three& places, double level, int repeats) {
      Orbit orbit{.level = level, .repeats = repeats};
      bool is_touched = false;
      for (int n = 0; n < program_.orbit_size; ++n) {
        const Three at = permuted(places, orbit_orders[n]);
        orbit.places[n] = std::inner_product(at.begin(), at.end(), layout_.strides.begin(), cubes[n]);
        is_touched = is_touched || marks[orbit.places[n] / lane_count] != 0;
      }
      if (is_touched) program_.orbits.push_back(orbit);
    });
  }

  const Form& form_;
  const TripleSum& sum_;
  Cell cell_;
  WorkLayout layout_;
  std::vector<Three> arrangements_;
  std::map<PanelName, Reals> panels_;
  LaneProgram program_;
};

}  // namespace

CellProgram::CellProgram(const Form& form, const Cell& cell, PanelCache& panels)
    : form_(&form), cell_(cell), pairs_(form.grid().pairs(cell.tiles)), program_(Builder(form, cell).build(panels)) {}

double CellProgram::compute(Size task, Reals work) const {
  const Pair pair = pairs_[task - cell_.tasks.begin];
  return task_value(*form_, cell_.tiles, pair, run_lanes(program_, pair, lane_levels(*form_, cell_.tiles, pair), work));
}

}  // namespace torcc::triple
