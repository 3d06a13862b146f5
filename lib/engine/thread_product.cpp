#include "engine/thread_product.hpp"

#include <algorithm>

#include "engine/delivery.hpp"
#include "engine/task_runner.hpp"
#include "kernel/reduction.hpp"
#include "kernel/work_stealing.hpp"
#include "plan/thread_plan.hpp"
#include "tensor/coverage.hpp"

namespace torcc {
namespace {

/// What one thread has to itself. Only the first polls for a stop.
struct alignas(cache_line) Worker {
  Counters counters;
  Context context;
  TaskRunner runner;
  Reals block;

  Worker(const Context& rank, const ProductPlan& plan, KeptOperands& kept, int number)
      : context(rank.of_thread(rank.workspace.subspan(number * plan.threads->stride, plan.threads->stride), counters)),
        runner(context, plan, kept),
        block(context.workspace.data() + plan.threads->panel_bytes, rank.precision) {
    if (number > 0) context.should_stop = nullptr;
  }
};

class TaskRun {
 public:
  TaskRun(const Context& context, const Line& line, const ProductPlan& product, KeptOperands& kept)
      : context_(context),
        product_(product),
        plan_(*product.threads),
        kept_(kept),
        result_(*line.written()),
        assigns_(!line.accumulates) {
    for (int n = 0; n < plan_.workers(); ++n) workers_.push_back(std::make_unique<Worker>(context, product, kept, n));
    std::byte* memory = context.workspace.data() + plan_.workers() * plan_.stride;
    for (const SharedBlock& shared : plan_.shared) {
      sums_.emplace_back(plan_.technique, shared.shape(context.precision), address(shared.block), memory);
      memory += reduction_bytes(plan_.technique, shared.shape(context.precision));
    }
    TORCC_ASSERT(memory <= context.workspace.data() + context.workspace.size());
  }

  void run() {
    if (assigns_) zero_unreached_blocks();
    if (plan_.technique != Technique::replication) clear_sums();
    const bool is_complete = store_due_panels() && compute();
    if (is_complete && plan_.technique != Technique::tile_locking) merge_sums();
    for (const auto& worker : workers_) {
      context_.counters.add(worker->counters);
      context_.counters.flops += worker->counters.flops;
    }
    context_.counters.packed_bytes += reduction_traffic(plan_, context_.precision);
    context_.synchronize(!is_complete);
  }

 private:
  [[nodiscard]] Reals address(const Block& block) const {
    return context_.store.locate(result_.tensor, block).address();
  }
  [[nodiscard]] Move zeroing(const Block& block) const {
    return Move::contiguous({}, address(block), result_.tensor.shape().volume(block));
  }

  template <class Step>
  void for_each(Size count, const Step& step) const {
    run_tasks(even_queues(count, plan_.workers()), [&](int, Size n) { return step(n), true; });
  }

  void zero_unreached_blocks() const {
    std::vector<MoveList> lists;
    for (const auto& place : context_.store.distribution(result_.tensor).owned_by(0)) {
      if (covers(result_, place.block) && !std::ranges::binary_search(plan_.reached, place.block)) {
        lists.push_back({zeroing(place.block)});
      }
    }
    context_.apply(lists);
  }

  void clear_sums() const {
    for_each(std::ssize(sums_), [&](Size n) {
      for (int contributor = 0; contributor < plan_.shared[n].contributors; ++contributor) sums_[n].clear(contributor);
      if (assigns_) apply(zeroing(plan_.shared[n].block));
    });
  }

  /// Few blocks with many contributors are merged in parts, so that every thread has some.
  void merge_sums() const {
    if (sums_.empty()) return;
    const Size parts = ceil_div(2 * plan_.workers(), std::ssize(sums_));
    for_each(parts * std::ssize(sums_),
             [&](Size n) { sums_[n / parts].merge(share(plan_.shared[n / parts].elements, parts, n % parts)); });
  }

  /// Assembles the panels that are to be stored before any task needs them, so that none waits for another. Each is
  /// first touched by the thread that will use it, unless it is stolen.
  bool store_due_panels() {
    if (!product_.definition()) return true;
    std::vector<PanelKey> due;
    std::vector<Range> queues;
    std::set<PanelKey> seen;
    for (const Range queue : plan_.queues) {
      const Size first = std::ssize(due);
      for (const PanelTask& task : std::span(product_.tasks(0)).subspan(queue.begin, queue.size())) {
        for (const Brick& step : product_.steps(task)) {
          const PanelKey key = product_.key(task.sector, step);
          if (kept_.is_due(key, context_.precision) && seen.insert(key).second) due.push_back(key);
        }
      }
      queues.push_back({first, std::ssize(due)});
    }
    return run_tasks(queues, [&](int worker, Size n) {
      workers_[worker]->runner.defined_panel(due[n]);
      return !workers_[worker]->context.stopping();
    });
  }

  bool compute() {
    return run_tasks(plan_.queues, [&](int number, Size task) {
      Worker& worker = *workers_[number];
      return worker.runner.run(std::span(product_.tasks(0)).subspan(task, 1),
                               [&](const PanelTask&, const Panel& panel) {
                                 for (const Deposit& deposit : plan_.deposits[task]) deliver(worker, panel, deposit);
                               });
    });
  }

  void deliver(const Worker& worker, const Panel& panel, const Deposit& deposit) const {
    const auto unpack_to = [&](Reals to, bool is_fresh) { unpack(worker.context, panel, deposit, to, is_fresh); };
    if (!deposit.shared) return unpack_to(address(deposit.block), assigns_);
    const Reduction& sum = sums_[*deposit.shared];
    if (plan_.technique == Technique::replication) {
      unpack_to(sum.copy(deposit.contributor), assigns_ || deposit.contributor > 0);
    } else if (plan_.technique == Technique::tile_locking) {
      sum.with_tile(0, [&] { unpack_to(address(deposit.block), false); });
    } else {
      unpack_to(worker.block, true);
      sum.add(deposit.contributor, 0, worker.block, plan_.shared[*deposit.shared].elements);
    }
  }

  void unpack(const Context& context, const Panel& panel, const Deposit& deposit, Reals to, bool is_fresh) const {
    MoveList moves;
    for (const auto& [row, column, term] : deposit.pieces) {
      for (int part = 0; part < panel.parts(); ++part) {
        const MatrixTerm& way = product_.form().result.terms[part][term];
        unpack_piece(panel, part, row, column, way, to, std::exchange(is_fresh, false), moves);
      }
    }
    context.apply(std::span(&moves, 1));
  }

  const Context& context_;
  const ProductPlan& product_;
  const ThreadPlan& plan_;
  KeptOperands& kept_;
  Term result_;
  bool assigns_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Reduction> sums_;
};

}  // namespace

void run_product_as_tasks(const Context& context, const Line& line, const ProductPlan& plan, KeptOperands& kept) {
  TaskRun(context, line, plan, kept).run();
}

void place_near_threads(const Store& store, const Stage& stage, int threads) {
  for (const Tensor& tensor : stage.held) {
    const Distribution& blocks = store.distribution(tensor);
    if (blocks.largest_part() == 0) continue;
    const Reals start = store.locate(tensor, blocks.owned_by(0).front().block).address();
    first_touch({start.bytes, (start + blocks.largest_part()).bytes}, threads);
  }
}

}  // namespace torcc
