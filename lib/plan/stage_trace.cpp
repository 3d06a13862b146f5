#include "plan/stage_trace.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "plan/product_trace.hpp"
#include "tensor/coverage.hpp"

namespace torcc {

StageTrace::StageTrace(const Stage& stage, const Machine& machine)
    : machine_(machine), distributions_(machine), plan_(stage, machine, distributions_) {
  TORCC_ASSERT(machine.ranks_per_node == 1 && !stage.mixed && !machine.disk && machine.backend == Backend::rma);
  for (int rank = 0; rank < machine.ranks; ++rank) {
    ranks_.push_back({Pulls(plan_, distributions_, rank), plan_.kept_panels(rank)});
  }
}

Transfers StageTrace::run(const Program& program, std::size_t line) {
  const Line& it = program.lines()[line];
  Transfers transfers;
  if (const auto* sum = std::get_if<SumLine>(&it.operation)) {
    transfers = blockwise(sum->result, sum->sum, false);
  } else if (const auto* dot = std::get_if<DotLine>(&it.operation)) {
    transfers = blockwise(dot->left, dot->right, true);
  } else {
    const auto plan = std::ranges::find(plan_.programs(), program, &ProgramPlan::program);
    TORCC_ASSERT(plan != plan_.programs().end());
    transfers = trace_product(*plan->products[line], distributions_.of(it.written()->tensor.shape()), ranks_);
  }
  if (const auto written = it.written()) {
    for (Rank& rank : ranks_) rank.pulls.mark_stale(written->tensor);
  }
  return transfers;
}

void StageTrace::rehearse(const Program& program) {
  for (std::size_t line = 0; line < program.lines().size(); ++line) {
    for (Rank& rank : ranks_) rank.known_factors.emplace();
    run(program, line);
  }
  for (Rank& rank : ranks_) rank.known_factors.reset();
}

/// Each rank pulls the terms of its own blocks, in batches that fill its workspace.
Transfers StageTrace::blockwise(const Term& frame, const Sum& sum, bool is_dot) {
  std::vector<MatrixTerm> terms;
  for (const Term& term : sum.terms) terms.emplace_back(term, frame.indices, Indices{});
  const Shape& shape = frame.tensor.shape();
  Transfers transfers;
  for (int rank = 0; rank < machine_.ranks; ++rank) {
    Timeline timeline(transfers, ranks_, rank);
    Size used = 0;
    for (const auto& place : distributions_.of(shape).owned_by(rank)) {
      if (!covers(frame, place.block)) continue;
      std::vector<std::pair<Tensor, Block>> remote;
      for (const MatrixTerm& term : terms) {
        const Tensor& tensor = term.term.tensor;
        const auto source = tensor.shape().derive(term.block(place.block, {}));
        if (source && distributions_.of(tensor.shape()).place(source->stored).owner != rank) {
          remote.emplace_back(tensor, source->stored);
        }
      }
      const Size bytes = (std::ssize(remote) + (is_dot ? 1 : 0)) * padded(shape.volume(place.block)) * real_bytes;
      if (used > 0 && used + bytes > plan_.workspace_bytes()) {
        timeline.add(0);
        used = 0;
      }
      used += bytes;
      for (const auto& [tensor, stored] : remote) ranks_[rank].pulls.add_block(tensor, stored);
    }
    timeline.add(0);
  }
  transfers.back().ends_in_barrier = true;
  if (is_dot) transfers.push_back({.ends_in_barrier = true});  // The sum over the ranks.
  return transfers;
}

}  // namespace torcc
