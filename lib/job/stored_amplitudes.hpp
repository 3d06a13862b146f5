#pragma once

#include "io/checkpoint_file.hpp"
#include "io/pair_transfer.hpp"
#include "methods/diis.hpp"

namespace torcc {

/// What an engine holds of CCSD's state.
struct LiveAmplitudes {
  Engine& engine;
  Spaces spaces;
  Amplitudes amplitudes;
  std::vector<Diis::Entry> diis;  ///< Oldest first.
};

/// The amplitudes, then for each DIIS entry its amplitudes less those, and its step.
std::vector<std::string> vector_names(Size diis_entries);
/// Not collective. Puts this rank's share of those vectors.
void put_vectors(const World& world, const LiveAmplitudes& live, const checkpoint::PutRecords& put);
/// Collective. Sets the amplitudes, and the DIIS entries to the file's latest ones.
void get_vectors(const World& world, const checkpoint::Reader& file, const LiveAmplitudes& live);

/// Reads the records of one vector.
class StoredVector {
 public:
  StoredVector(const checkpoint::Reader& file, int vector, const PairLayout& layout);

  /// t(i,a), row by row.
  std::span<const double> singles();
  /// Valid until the next call, and only in the patch `rows` by `columns` of a stored block.
  PairMatrix pair(Size i, Size j, Range rows, Range columns);

 private:
  const checkpoint::Reader& file_;
  int vector_;
  const PairLayout& layout_;
  std::vector<double> record_;
};

}  // namespace torcc
