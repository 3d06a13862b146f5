#pragma once

#include <functional>

#include "plan/stage_plan.hpp"
#include "plan/traffic.hpp"

namespace torcc {

/// Some ranks that stand for all.
std::vector<int> sample_of_ranks(int ranks);

/// What a line takes from and gives to each tensor on one rank, wherever they are. `assemblies` says how often in a
/// run a panel of a defined operand is made when it is used.
MovedByTensor moved_by(const Line& line, const std::optional<ProductPlan>& product, int rank,
                       Distributions& distributions, const std::function<double(const PanelKey&)>& assemblies);

/// An estimate of what each line of a program reads from and writes to the disk, over all ranks, in any run but the
/// first.
std::vector<Traffic> disk_traffic(const StagePlan& plan, const ProgramPlan& program, Precision precision);

}  // namespace torcc
