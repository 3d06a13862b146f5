#include "topology/team_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>

#include "core/error.hpp"
#include "topology/pattern.hpp"
#include "topology/script.hpp"

namespace torcc {
namespace {

/// The library is tuned for its machine in ways that the model cannot know, so a schedule must beat it clearly.
constexpr double margin = 1.05;

/// The library's reduce-scatter allocates as much as it is given, so it is given a copy of this much at a time.
constexpr Size most_bytes_for_library_sum = Size{4} << 20;

double seconds_at(const Price& price, Size block) { return price.fixed_seconds + block * price.seconds_per_length; }

struct Priced {
  Algorithm algorithm;
  Schedule rounds;
  Price price;
  Size scratch_slots;
};

/// All the ways to do one collective.
struct Menu {
  std::vector<Price> by_mpi;  ///< Its own collective, by each pattern that it may use.
  std::vector<Priced> schedules;

  [[nodiscard]] Size best_by_mpi(Size block) const {
    return std::ranges::min_element(by_mpi, {}, [&](const Price& p) { return seconds_at(p, block); }) - by_mpi.begin();
  }

  [[nodiscard]] const Priced& operator[](Algorithm algorithm) const {
    const auto found = std::ranges::find(schedules, algorithm, &Priced::algorithm);
    TORCC_ASSERT(found != schedules.end());
    return *found;
  }
};

}  // namespace

struct TeamPlan::State {
  Placement placement;
  Dimensions dimensions;
  Torus shape;
  std::mutex guard = {};
  std::map<Collective, Menu> menus = {};

  const Menu& menu_for(Collective collective) {
    const std::scoped_lock lock(guard);
    if (!menus.contains(collective)) menus.emplace(collective, make_menu(collective));
    return menus.at(collective);
  }

  [[nodiscard]] Menu make_menu(Collective collective) const {
    TORCC_ASSERT(collective != Collective::bit_reversal || std::has_single_bit<unsigned>(shape.size()));
    Menu menu;
    for (const Pattern& pattern : library_patterns(collective, shape.size())) {
      Price& price = menu.by_mpi.emplace_back(price_of(pattern, placement, dimensions));
      const bool packs = collective == Collective::reduce_scatter && shape.size() > 1;
      if (packs) price.seconds_per_length += shape.size() / placement.network().node_bandwidth;
    }
    const bool spans_a_node =
        dimensions != 0 && placement.within_node(static_cast<int>(std::bit_width(dimensions)) - 1);
    for (const Algorithm algorithm : algorithms_for(collective, shape, spans_a_node)) {
      Schedule rounds = merged(make_schedule(collective, algorithm, shape));
      const Pattern pattern = pattern_of(rounds, std::vector(rounds.pieces, 1.0 / rounds.pieces));
      const Size slots = scratch_slots(rounds);
      menu.schedules.push_back({algorithm, std::move(rounds), price_of(pattern, placement, dimensions), slots});
    }
    return menu;
  }
};

TeamPlan::TeamPlan(const Placement& placement, Dimensions dimensions)
    : state_(new State{placement.without_teams(), dimensions, placement.grid().along(dimensions)}) {
  TORCC_ASSERT(dimensions <= placement.grid().all_dimensions());
}

TeamPlan::~TeamPlan() = default;

const Torus& TeamPlan::shape() const { return state_->shape; }

int TeamPlan::index_of(int rank) const {
  return state_->placement.grid().index_along(state_->dimensions, state_->placement.index_of(rank));
}

int TeamPlan::rank_of(int member, int rank_in_team) const {
  const Placement& placement = state_->placement;
  return placement.rank_at(placement.grid().node_along(state_->dimensions, placement.index_of(rank_in_team), member));
}

std::vector<CollectiveCost> TeamPlan::options(Collective collective, Size block) const {
  const auto choice = [&](Algorithm algorithm, const Price& price) {
    return CollectiveCost{algorithm, seconds_at(price, block), price.messages, block * price.length,
                          block * price.hop_length};
  };
  const Menu& menu = state_->menu_for(collective);
  std::vector<CollectiveCost> all{choice(Algorithm::library, menu.by_mpi[menu.best_by_mpi(block)])};
  for (const Priced& schedule : menu.schedules) all.push_back(choice(schedule.algorithm, schedule.price));
  return all;
}

CollectiveCost TeamPlan::choose(Collective collective, Size block) const {
  return std::ranges::min(options(collective, block), {}, [](const CollectiveCost& choice) {
    return choice.seconds * (choice.algorithm == Algorithm::library ? 1 : margin);
  });
}

std::vector<Round> TeamPlan::rounds(Collective collective, Algorithm algorithm, Size block) const {
  const Menu& menu = state_->menu_for(collective);
  Pattern pattern;
  if (algorithm == Algorithm::library) {
    pattern = library_patterns(collective, size())[menu.best_by_mpi(block)];
  } else {
    const BlockCut cut{block, menu[algorithm].rounds.pieces};
    std::vector<double> lengths(cut.pieces);
    for (int piece = 0; piece < cut.pieces; ++piece) lengths[piece] = cut.bytes_of(piece).size();
    pattern = pattern_of(menu[algorithm].rounds, lengths);
  }
  const Size unit = algorithm == Algorithm::library ? block : 1;
  std::vector<Round> all;
  for (const Pattern::Round& made : pattern.rounds) {
    Round round;
    for (const Pattern::Use& use : made.uses) {
      for (const Flow& flow : pattern.sets[use.set]) {
        round.push_back({flow.from, flow.to, std::llround(use.scale * flow.length * unit)});
      }
    }
    all.insert(all.end(), made.repeats, round);
  }
  return all;
}

Size TeamPlan::scratch_bytes(Collective collective, Algorithm algorithm, Size block) const {
  if (algorithm != Algorithm::library) {
    const Priced& schedule = state_->menu_for(collective)[algorithm];
    return schedule.scratch_slots * BlockCut{block, schedule.rounds.pieces}.longest();
  }
  if (collective != Collective::reduce_scatter || size() == 1) return 0;
  return size() * round_up(std::min(block, ceil_div(most_bytes_for_library_sum, size())), 8);
}

Size TeamPlan::scratch_bytes(Collective collective, Size block) const {
  Size most = 0;
  for (const CollectiveCost& choice : options(collective, block)) {
    most = std::max(most, scratch_bytes(collective, choice.algorithm, block));
  }
  return most;
}

Script TeamPlan::script(Collective collective, Algorithm algorithm, int member) const {
  return script_of(state_->menu_for(collective)[algorithm].rounds, member);
}

}  // namespace torcc
