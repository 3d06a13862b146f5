#pragma once

#include <array>
#include <string_view>

namespace torcc {

/// What a team does with blocks of equal size. The root of a broadcast or a scatter is member 0. A bit reversal is an
/// all-to-all that takes block j of member i to block rev(i) of member rev(j).
enum class Collective { broadcast, scatter, allgather, reduce_scatter, all_to_all, bit_reversal };
inline constexpr std::array all_collectives{Collective::broadcast,  Collective::scatter,
                                            Collective::allgather,  Collective::reduce_scatter,
                                            Collective::all_to_all, Collective::bit_reversal};

/// How: by the MPI library's own collective, or by one of the schedules.
enum class Algorithm { library, tree, necklaces, general, links_then_node, indirect, edelman };

std::string_view name_of(Collective collective);
std::string_view name_of(Algorithm algorithm);

}  // namespace torcc
