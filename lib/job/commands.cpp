#include "job/commands.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <thread>

#include "job/bench.hpp"
#include "job/calculation.hpp"
#include "job/calibrate.hpp"
#include "job/energy_meter.hpp"
#include "job/equipment.hpp"
#include "job/inspect_checkpoint.hpp"
#include "job/paths.hpp"
#include "job/prediction.hpp"
#include "job/report.hpp"
#include "job/request.hpp"
#include "job/signals.hpp"

namespace torcc {
namespace {

void say(const Error& error) {
  const Log errors(stderr);
  errors("torcc: {}: {}", error.status() == Status::stopped ? "stopped" : "error", error.what());
}

std::optional<Error> attempt(const std::function<void()>& step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

/// The results that a job leaves if it is cut short. They are set once the results file is the job's to write.
std::optional<Results>& bare_results() {
  static std::optional<Results> results;
  return results;
}

/// From any rank or thread, just before the job is aborted.
void last_words(const Error& error) {
  say(error);
  if (!bare_results()) return;
  Results results = *bare_results();
  results.status = error.status();
  results.message = error.what();
  attempt([&] { write_results(results); });
}

/// An exception that is no Error may be on one rank alone. Nothing catches it, so the stack is not unwound through
/// the collective destructors, where the rank would wait for ever.
[[noreturn]] void abort_job() {
  std::string what = "the program was terminated";
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    what = "the system refused memory; set the memory key to what this job may really use";
  } catch (const std::exception& exception) {
    what = fmt::format("internal failure: {}", exception.what());
  }
  const World world;
  last_words(Error(Status::failed, fmt::format("rank {}: {}", world.rank(), what)));
  world.abort(Status::failed);
}

void on_root(const World& world, const std::function<void()>& step) {
  world.agree([&] {
    if (world.is_root()) step();
  });
}

/// Faults that are found before any work.
void check(const World& world, const Request& request) {
  if (const auto launcher = foreign_launcher(world)) throw Error(Status::bad_input, launcher->message);
  if (request.fault) throw Error(Status::bad_input, *request.fault);
  on_root(world, [&] { check_checkpoint_path(request.settings); });
}

/// Writes the results file however `work` ends, and passes its Error on.
void with_results(const World& world, Results& results, const std::function<void()>& work) {
  const std::optional<Error> error = attempt(work);
  results.status = error ? error->status() : Status::finished;
  results.message = error ? error->what() : "";
  const std::optional<Error> unwritten = attempt([&] { on_root(world, [&] { write_results(results); }); });
  if (error || unwritten) throw Error(error ? *error : *unwritten);
}

void run(const World& world, const Log& log, const Request& request) {
  Results results{request.settings};
  const Settings& settings = results.settings;
  std::optional<Restart> restart;  // It owns the checkpoint, and with it the results, until those are written.
  std::optional<Error> refusal;
  try {
    check(world, request);
    restart.emplace(world, log, settings, last_words);
  } catch (const CheckpointInUse&) {
    throw;
  } catch (const Error& error) {
    refusal = error;
  }
  with_results(world, results, [&] {
    if (refusal) throw Error(*refusal);
    results.message = "the job has not ended: it is still running, or it was killed";
    bare_results() = results;
    on_root(world, [&] { write_results(results); });
    results.resources = equip(world, settings);
    EnergyMeter meter(world);
    log_setup(log, settings, *results.resources);
    const std::optional<Error> error = attempt([&] { calculate(world, log, *restart, results); });
    results.checkpoints = restart->costs();
    results.joules = meter.joules();
    if (error) throw Error(*error);
    log_summary(log, results);
  });
}

void plan(const World& world, const Log& log, const Request& request) {
  Results results{request.settings, true};
  Settings& settings = results.settings;
  on_root(world, [&] {
    if (!holds_finished_run(settings.results)) return;
    settings.results.replace_extension(".plan.json");
    check_results_path(settings);
  });
  with_results(world, results, [&] {
    check(world, request);
    predict(world, log, request, results);
  });
}

void run_bench(const World& world, const Log& log, const Request& request) {
  check(world, request);
  Results results{.settings = request.settings, .bench = BenchFigures{}};
  const auto work = [&] { bench(world, log, request.bench, results); };
  if (results.settings.results.empty()) return work();
  on_root(world, [&] {
    check_results_path(results.settings);
    if (!holds_finished_run(results.settings.results)) return;
    fail(Status::bad_input, "results = {} holds the results of a job; name another file",
         results.settings.results.string());
  });
  with_results(world, results, work);
}

void import(const World& world, const Log& log, const Request& request) {
  check(world, request);
  claim_resources(world, std::nullopt);
  const auto integrals = open_integrals(world, request.settings.integrals, request.settings.occupation);
  write_hamiltonian(world, *integrals, request.output);
  inspect_integrals(world, *integrals, log);
  log("Wrote {}.", request.output.string());
}

void inspect(const World& world, const Log& log, const Request& request) {
  check(world, request);
  claim_resources(world, std::nullopt);
  if (inspect_checkpoint(world, log, request.settings.integrals)) return;
  inspect_integrals(world, *open_integrals(world, request.settings.integrals, ""), log);
}

void dispatch(const World& world, const std::vector<std::string>& arguments) {
  const Request request = parse_request(arguments, [&](const std::filesystem::path& path) {
    std::string text;
    on_root(world, [&] { text = read_job_file(path); });
    world.broadcast(text);
    return text;
  });
  const Log log(world.is_root() ? stdout : nullptr);
  if (request.command == Command::run || request.command == Command::plan) {
    std::optional<Error> unusable = attempt([&] { on_root(world, [&] { check_results_path(request.settings); }); });
    if (request.fault && (unusable || request.settings.results.empty())) throw Error(Status::bad_input, *request.fault);
    if (unusable) throw Error(*unusable);
  }
  switch (request.command) {
    case Command::help:
      return log("{}", help_text());
    case Command::version:
      return log("torcc {}", version());
    case Command::run:
      return run(world, log, request);
    case Command::plan:
      return plan(world, log, request);
    case Command::import:
      return import(world, log, request);
    case Command::inspect:
      return inspect(world, log, request);
    case Command::calibrate:
      check(world, request);
      return calibrate(world, log, request);
    case Command::bench:
      return run_bench(world, log, request);
  }
}

}  // namespace

Status execute(const std::vector<std::string>& arguments) {
  // Only a run can stop tidily; other commands are left to die of a signal.
  if (std::ranges::find(arguments, "run") != arguments.end()) catch_stop_signals();
  std::set_terminate(abort_job);
  const MpiSession session;
  const World world;
  if (const auto launcher = foreign_launcher(world); launcher && !launcher->first) {
    // The first failure makes a launcher kill the rest, so the one that explains must have time to.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    return Status::bad_input;
  }
  const std::optional<Error> error = attempt([&] { dispatch(world, arguments); });
  if (error && world.is_root()) say(*error);
  return error ? error->status() : Status::finished;
}

}  // namespace torcc
