#include "comm/session.hpp"

#include <mpi.h>

#include <chrono>

#include "comm/world.hpp"

// ScaLAPACK receives from any source, and recent MPICH on UCX can then miss a message from another node for ever. This
// takes the place of its call, through MPI's profiling interface, and finds the sender first.
extern "C" int MPI_Recv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                        MPI_Status* status) {
  while (source == MPI_ANY_SOURCE) {
    int found = 0;
    MPI_Status message{};
    PMPI_Iprobe(source, tag, comm, &found, &message);
    if (found != 0) {
      source = message.MPI_SOURCE;
    } else {
      std::this_thread::yield();
    }
  }
  return PMPI_Recv(buf, count, datatype, source, tag, comm, status);
}

namespace torcc {

MpiSession::MpiSession() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  if (World().nodes() == 1) return;
  if (provided != MPI_THREAD_MULTIPLE) {
    fail(Status::failed, "this MPI lacks MPI_THREAD_MULTIPLE, which torcc needs to run on several nodes");
  }
  MPI_Comm idle = MPI_COMM_NULL;  // Probing a one-rank communicator makes no progress.
  MPI_Comm_dup(MPI_COMM_WORLD, &idle);
  progress_ = std::thread([this, idle]() mutable {
    while (!ending_) {
      // Each probe moves only a few fragments of a large get.
      for (int found = 0, probes = 0; probes < 32; ++probes) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, idle, &found, MPI_STATUS_IGNORE);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    MPI_Comm_free(&idle);
  });
}

MpiSession::~MpiSession() {
  World().barrier();
  ending_ = true;
  if (progress_.joinable()) progress_.join();
  MPI_Finalize();
}

}  // namespace torcc
