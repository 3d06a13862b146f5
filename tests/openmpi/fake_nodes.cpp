// Preloaded under Open MPI, this obeys the two variables with which MPICH treats ranks of one host as separate nodes.

#include <mpi.h>

#include <cstdlib>

namespace {

int variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has names of its own
extern "C" int MPI_Comm_split_type(MPI_Comm all, int type, int key, MPI_Info info, MPI_Comm* node) {
  int rank = 0, size = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  const int nodes = variable("MPIR_CVAR_NOLOCAL") != 0 ? size : variable("MPIR_CVAR_NUM_CLIQUES");
  if (nodes < 2) return PMPI_Comm_split_type(all, type, key, info, node);
  return PMPI_Comm_split(all, rank % nodes, key, node);
}
