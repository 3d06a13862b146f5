#pragma once

#include "orbitals/labels.hpp"
#include "orbitals/orbitals.hpp"

namespace torcc {

/// Lines for the log.
std::vector<std::string> describe_orbitals(const IntegralsHeader& header, const OrbitalSettings& settings,
                                           const Labels& labels, const Orbitals& orbitals,
                                           const std::vector<Segment>& auxiliary);

}  // namespace torcc
