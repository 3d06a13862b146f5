#include "plan/transfers.hpp"

namespace torcc {

void add_collective(const TeamPlan& team, int member, Collective collective, Size block, Chain& chain) {
  const std::vector<Round> rounds = team.rounds(collective, team.choose(collective, block).algorithm, block);
  if (chain.size() < rounds.size()) chain.resize(rounds.size());
  for (std::size_t n = 0; n < rounds.size(); ++n) {
    for (const auto& [from, to, bytes] : rounds[n]) {
      chain[n].messages.push_back({team.rank_of(from, member), team.rank_of(to, member), bytes});
    }
  }
}

}  // namespace torcc
