#include "topology/collective.hpp"

namespace torcc {

std::string_view name_of(Collective collective) {
  constexpr std::array names{"broadcast", "scatter", "allgather", "reduce-scatter", "all-to-all", "bit-reversal"};
  return names.at(static_cast<int>(collective));
}

std::string_view name_of(Algorithm algorithm) {
  constexpr std::array names{"mpi", "tree", "necklaces", "general", "links-then-node", "indirect", "edelman"};
  return names.at(static_cast<int>(algorithm));
}

}  // namespace torcc
