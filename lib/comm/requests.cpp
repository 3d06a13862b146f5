#include "comm/requests.hpp"

#include <thread>

namespace torcc {

void Requests::wait() {
  for (MPI_Request& request : pending_) {
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0) std::this_thread::yield();
  }
  pending_.clear();
}

}  // namespace torcc
