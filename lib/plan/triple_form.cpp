#include "plan/triple_form.hpp"

#include <algorithm>
#include <span>

#include "core/error.hpp"
#include "core/within.hpp"

namespace torcc::triple {
namespace {

/// Bounds the boxes that are read and multiplied to make a panel.
constexpr Size deepest_piece = 128;

Indices among(const Indices& wanted, const Indices& present) {
  Indices found = wanted;
  std::erase_if(found, [&](const Index& index) { return position(present, index) < 0; });
  return found;
}

std::vector<DepthSector> depth_sectors(const std::vector<Product>& products) {
  std::map<Pair, DepthSector> by_symmetry;
  const auto append = [&](Pair symmetry, DepthSector::Piece piece) {
    DepthSector& sector = by_symmetry[symmetry];
    piece.offset = sector.depth;
    sector.depth += piece.stretch.range.size();
    sector.pieces.push_back(piece);
  };
  for (int product = 0; product < std::ssize(products); ++product) {
    const Indices summed = among(products[product].left.indices(), products[product].right.indices());
    TORCC_ASSERT(summed.size() <= 1);
    if (summed.empty()) {
      append({}, {product});
      continue;
    }
    const Space& space = summed[0].space;
    for (const auto& [range, tile] : stretches(space, space.range())) {
      const Size count = ceil_div(range.size(), deepest_piece);
      for (Size n = 0; n < count; ++n) {
        append({space.tile(tile).spin, space.tile(tile).irrep},
               {product, summed[0].letter, {within(range, share(range.size(), count, n)), tile}});
      }
    }
  }
  std::vector<DepthSector> sectors;
  sectors.reserve(by_symmetry.size());
  for (auto& entry : by_symmetry) sectors.push_back(std::move(entry.second));
  return sectors;
}

Operand make_operand(const TripleSum& sum, const std::vector<Product>& products, Sum Product::*side) {
  const Indices& letters = (products.front().*side).indices();
  Operand operand{among(sum.inner, letters), among(sum.outer, letters), {}, depth_sectors(products)};
  TORCC_ASSERT(operand.inner.size() % 3 != 0 && operand.outer.size() % 3 != 0);
  for (const Product& product : products) operand.sums.push_back(product.*side);
  operand.triangular = sum.antisymmetric && operand.inner == Indices{sum.inner[1], sum.inner[2]};
  return operand;
}

Pair roles(const Indices& letters, const Indices& of_sum) {
  Pair found{-1, -1};
  std::ranges::transform(letters, found.begin(), [&](const Index& index) { return position(of_sum, index); });
  return found;
}

bool vanishes(const Operand& operand, const DepthSector& sector, Binding binding) {
  for (const DepthSector::Piece& piece : sector.pieces) {
    if (piece.letter) binding[*piece.letter] = piece.stretch;
    for (const Term& term : operand.sums[piece.product].terms) {
      if (!vanishes(term, binding)) return false;
    }
  }
  return true;
}

/// Every choice of a stretch for each of the panel's inner letters.
std::vector<std::vector<Stretch>> row_stretches(const Operand& operand, const std::array<Range, 2>& chunks) {
  std::vector<std::vector<Stretch>> choices;
  for (const Stretch& first : stretches(operand.inner[0].space, chunks[0])) {
    if (operand.inner.size() == 1) {
      choices.push_back({first});
      continue;
    }
    for (const Stretch& second : stretches(operand.inner[1].space, chunks[1])) {
      if (!operand.triangular || first.range.end - 1 > second.range.begin) choices.push_back({first, second});
    }
  }
  return choices;
}

void append_rows(Rows::OfSector& sector, const std::vector<Stretch>& group, const std::array<Range, 2>& chunks,
                 bool triangular) {
  sector.groups.push_back({group, sector.count()});
  const Range second = group.size() == 2 ? group[1].range : Range{chunks[1].begin, chunks[1].begin + 1};
  for (Size x = group[0].range.begin; x < group[0].range.end; ++x) {
    for (Size y = second.begin; y < (triangular ? std::min(x, second.end) : second.end); ++y) {
      sector.places.push_back({static_cast<int>(x - chunks[0].begin), static_cast<int>(y - chunks[1].begin)});
    }
  }
}

}  // namespace

bool vanishes(const Term& term, const Binding& binding) {
  Block block{};
  std::ranges::transform(term.indices, block.begin(),
                         [&](const Index& index) { return binding.at(index.letter).tile; });
  return term.tensor.shape().vanishes(block);
}

std::array<Term, 2> factors(const Term& term) {
  const Product& definition = *term.tensor.definition();
  std::array found{definition.left.terms[0], definition.right.terms[0]};
  TORCC_ASSERT(found[0].indices[0] == found[1].indices[0]);
  for (Term& factor : found) {
    for (Index& index : std::span(factor.indices).subspan(1)) {
      index = term.indices.at(position(term.tensor.defining_indices(), index));
    }
  }
  return found;
}

std::vector<Range> Rows::OfSector::strips() const {
  const Size per_run = ceil_div(run, strip_rows);
  std::vector<Range> found;
  for (Size first = 0; first < count(); first += run) {
    for (Size n = 0; n < per_run; ++n) {
      const Range strip = share(run, per_run, n);
      found.push_back({first + strip.begin, first + strip.end});
    }
  }
  return found;
}

PanelName Contribution::Side::panel(const Three& tiles, const Three& chunks) const {
  PanelName name{operand};
  for (int n = 0; n < 2; ++n) {
    if (inner[n] >= 0) name.chunks[n] = chunks[inner[n]];
    if (outer[n] >= 0) name.tiles[n] = tiles[outer[n]];
    if (outer[n] == 2) name.order = static_cast<PanelName::Order>(n);
  }
  return name;
}

Form::Form(TripleSum sum) : sum_(std::move(sum)), grid_(sum_) {
  add(sum_.X, true);
  add(sum_.Y, false);
  pair_up();
}

// Pairing needs every value of the inner letters to meet the same depth, and enough of them to repay its corrections.
void Form::pair_up() {
  const bool is_dense = sum_.inner[0].space.segments().size() == 1 && sum_.outer[0].space.segments().size() == 1;
  if (!is_dense || sum_.antisymmetric || sum_.inner[0].space.size() < least_paired_rows) return;
  if (operands_[0].sectors.size() > 1) return;
  for (auto first = contributions_.begin(); first != contributions_.end(); ++first) {
    const auto second = std::find_if(first + 1, contributions_.end(), [&](const Contribution& other) {
      return first->of_x && other.scalars.operand == first->scalars.operand && other.weight == first->weight &&
             other.scalars.outer == first->scalars.outer &&
             other.scalars.inner == Pair{first->vectors.inner[0], first->scalars.inner[1]} &&
             other.scalars.inner[1] >= 0;
    });
    if (second == contributions_.end()) continue;
    first->partner = second->vectors;
    operands_[first->scalars.operand].is_paired = true;
    contributions_.erase(second);
  }
}

void Form::add(const PermutedProducts& part, bool of_x) {
  const int left = static_cast<int>(operands_.size());
  operands_.push_back(make_operand(sum_, part.products, &Product::left));
  operands_.push_back(make_operand(sum_, part.products, &Product::right));
  TORCC_ASSERT(!sum_.antisymmetric || operands_[left].triangular || operands_[left + 1].triangular);
  for (const Permutations::Weighted& permutation : part.permutations.terms) {
    TORCC_ASSERT(!sum_.antisymmetric || permutation.applied_to(sum_.inner) == sum_.inner);
    const auto side = [&](int operand) {
      return Contribution::Side{operand, roles(permutation.applied_to(operands_[operand].inner), sum_.inner),
                                roles(permutation.applied_to(operands_[operand].outer), sum_.outer)};
    };
    Contribution contribution{side(left), side(left + 1), permutation.weight, of_x};
    if (std::ranges::count(contribution.scalars.outer, 2) > 0) std::swap(contribution.vectors, contribution.scalars);
    contributions_.push_back(contribution);
  }
}

Size Form::outer_size(const PanelName& panel, int n) const {
  return n < std::ssize(operands_[panel.operand].outer) ? grid_.tiles()[panel.tiles[n]].range.size() : 1;
}

Size Form::outer_stride(const PanelName& panel, int n) const {
  const Size elements = rows(panel).elements;
  if (panel.order == PanelName::scalars) return n == 0 ? elements * outer_size(panel, 1) : elements;
  return n == panel.order ? 1 : elements * lane_count;
}

Binding Form::binding(const PanelName& panel) const {
  Binding bound;
  const Indices& outer = operands_[panel.operand].outer;
  for (std::size_t n = 0; n < outer.size(); ++n) bound[outer[n].letter] = grid_.tiles()[panel.tiles[n]];
  return bound;
}

PanelName Form::kind_of(const PanelName& panel) const {
  const auto& tiles = grid_.tiles();
  return {panel.operand, {tiles[panel.tiles[0]].tile, tiles[panel.tiles[1]].tile}, panel.chunks};
}

PanelName Form::as_assembled(PanelName panel) const {
  const bool second = operands_[panel.operand].outer.size() == 2 && panel.tiles[1] <= panel.tiles[0];
  panel.order = second ? PanelName::lanes_over_second : PanelName::lanes_over_first;
  return panel;
}

const Rows& Form::rows(const PanelName& panel) const {
  const PanelName key = kind_of(panel);
  const auto known = rows_.find(key);
  return known != rows_.end() ? known->second : rows_[key] = find_rows(panel);
}

Rows Form::find_rows(const PanelName& panel) const {
  const Operand& operand = operands_[panel.operand];
  const std::array chunks{grid_.chunks()[panel.chunks[0]], grid_.chunks()[panel.chunks[1]]};
  const auto groups = row_stretches(operand, chunks);
  Binding bound = binding(panel);
  Rows found;
  for (const DepthSector& sector : operand.sectors) {
    Rows::OfSector& rows = found.sectors.emplace_back();
    for (const std::vector<Stretch>& group : groups) {
      for (std::size_t n = 0; n < group.size(); ++n) bound[operand.inner[n].letter] = group[n];
      if (!vanishes(operand, sector, bound)) append_rows(rows, group, chunks, operand.triangular);
    }
    rows.run = operand.is_paired ? chunks[1].size() : rows.count();
    rows.offset = found.elements;
    found.elements += rows.count() * sector.depth;
  }
  return found;
}

void Form::for_each_box(const PanelName& panel, const std::function<void(const PanelBox&)>& visit) const {
  const Operand& operand = operands_[panel.operand];
  Binding bound = binding(panel);
  for (std::size_t sector = 0; sector < operand.sectors.size(); ++sector) {
    for (const Rows::Group& group : rows(panel).sectors[sector].groups) {
      for (std::size_t n = 0; n < operand.inner.size(); ++n) bound[operand.inner[n].letter] = group.stretches[n];
      for (const DepthSector::Piece& piece : operand.sectors[sector].pieces) {
        if (piece.letter) bound[*piece.letter] = piece.stretch;
        for (const Term& term : operand.sums[piece.product].terms) {
          if (!vanishes(term, bound)) visit({sector, group, piece, term, bound});
        }
      }
    }
  }
}

std::vector<PanelName> Form::panels(const Cell& cell) const {
  std::vector<PanelName> names;
  const std::vector<Three> arrangements = grid_.arrangements(cell.chunks);
  for (const Contribution& part : contributions_) {
    for (const Three& chunks : arrangements) {
      if (multiply_adds(part, cell.tiles, chunks) == 0) continue;
      for (const auto& side : {part.vectors, part.scalars, part.partner.value_or(part.vectors)}) {
        const PanelName name = side.panel(cell.tiles, chunks);
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
  }
  return names;
}

Three Form::segments(const Three& tiles) const {
  Three found{};
  std::ranges::transform(tiles, found.begin(), [&](int tile) { return grid_.tiles()[tile].tile; });
  return found;
}

Size Form::multiply_adds(const Contribution& part, const Three& tiles, const Three& chunks) const {
  const Rows& vectors = rows(part.vectors.panel(tiles, chunks));
  const Rows& scalars = rows(part.scalars.panel(tiles, chunks));
  const auto& sectors = operands_[part.vectors.operand].sectors;
  Size count = 0;
  for (std::size_t n = 0; n < sectors.size(); ++n) {
    Size columns = vectors.sectors[n].count();
    // Two corrections, which within one chunk also stand in for a column.
    if (part.partner) columns += chunks[part.vectors.inner[0]] == chunks[part.partner->inner[0]] ? 1 : 2;
    count += columns * scalars.sectors[n].count() * sectors[n].depth;
  }
  return count;
}

double Form::task_flops(const Cell& cell) const {
  const auto [entry, is_new] = flops_.try_emplace({segments(cell.tiles), cell.chunks}, 0);
  if (!is_new) return entry->second;
  double of_x = 0;
  double of_y = 0;
  for (const Three& chunks : grid_.arrangements(cell.chunks)) {
    for (const Contribution& part : contributions_) {
      (part.of_x ? of_x : of_y) += 2.0 * lane_count * static_cast<double>(multiply_adds(part, cell.tiles, chunks));
    }
  }
  return entry->second = of_x > 0 ? of_x + of_y : 0;
}

double Form::total_flops() const {
  struct Alike {
    Three tiles{};
    Size tasks = 0;
  };
  if (grid_.task_count() == 0) return 0;
  std::map<Three, Alike> by_segments;
  for (Size n = 0; n < std::ssize(grid_.tile_triples()); ++n) {
    const Cell cell = grid_.cell(n, 0);
    Alike& alike = by_segments[segments(cell.tiles)];
    alike = {cell.tiles, alike.tasks + cell.tasks.size()};
  }
  double total = 0;
  for (const auto& entry : by_segments) {
    for (const Three& chunks : grid_.chunk_triples()) {
      total += static_cast<double>(entry.second.tasks) * task_flops({entry.second.tiles, chunks});
    }
  }
  return total;
}

}  // namespace torcc::triple
