#pragma once

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <span>

#include "core/precision.hpp"
#include "topology/script.hpp"

namespace torcc {

/// One member's call of a collective. One that works in place has no `out`.
struct TeamCall {
  Collective collective = Collective::allgather;
  MPI_Comm team = MPI_COMM_NULL;
  int members = 1, member = 0;
  const std::byte* out = nullptr;
  std::byte* in = nullptr;
  Size block = 0;
  std::span<std::byte> scratch = {};
  Precision precision = Precision::fp64;  ///< Of sums.
};

/// A collective under way, as rounds of non-blocking MPI calls.
class CollectiveRun {
 public:
  virtual ~CollectiveRun() = default;
  /// Does what can be done without waiting; true once all is.
  bool advance();

 protected:
  explicit CollectiveRun(Size rounds) : rounds_(rounds) {}
  MPI_Request* request() { return &pending_.emplace_back(MPI_REQUEST_NULL); }

 private:
  virtual void begin(Size round) = 0;
  virtual void end(Size /*round*/) {}

  Size rounds_, begun_ = 0, ended_ = 0;
  std::vector<MPI_Request> pending_;
};

/// The runner of all schedules. The script must outlive it.
std::unique_ptr<CollectiveRun> by_script(const TeamCall& call, const Script& script);
/// MPI's own collective, on as much of each block at a time as its counts and the scratch memory allow.
std::unique_ptr<CollectiveRun> by_library(const TeamCall& call);

}  // namespace torcc
