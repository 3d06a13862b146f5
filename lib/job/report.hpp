#pragma once

#include "core/log.hpp"
#include "job/results.hpp"

namespace torcc {

/// As "1 rank" or "2 ranks".
std::string counted(Size count, std::string_view noun);
std::string describe_layout(const Resources& resources);

// The sections of the log, in their order.

void log_setup(const Log& log, const Settings& settings, const Resources& resources);
/// `description` is the Loader's.
void log_problem(const Log& log, const IntegralsHeader& header, const std::vector<std::string>& description);
void log_plan(const Log& log, const JobPlan& plan, const Resources& resources);
void log_layouts(const Log& log, const std::vector<LayoutCost>& layouts);
void log_iteration_heading(const Log& log);
/// The last of `history`.
void log_iteration(const Log& log, const std::vector<Iteration>& history, const CcsdSettings& settings);
void log_triples(const Log& log, const TripleStatus& status);
/// The profile, the traffic and the stages' times.
void log_costs(const Log& log, const Results& results);
/// Those, the diagnostics and the energies of a finished job.
void log_summary(const Log& log, const Results& results);

}  // namespace torcc
