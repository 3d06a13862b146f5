#pragma once

#include <mpi.h>

#include <vector>

namespace torcc {

/// Transfers and collectives under way.
class Requests {
 public:
  MPI_Request* add() { return &pending_.emplace_back(MPI_REQUEST_NULL); }
  /// Yields while it waits: MPI's own waits spin, which is ruinous with more ranks than cores.
  void wait();

 private:
  std::vector<MPI_Request> pending_;
};

}  // namespace torcc
