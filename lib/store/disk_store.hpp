#pragma once

#include <memory>
#include <span>
#include <string>

#include "comm/requests.hpp"
#include "comm/world.hpp"
#include "plan/traffic.hpp"

namespace torcc {

/// A file on every rank, as a Window is memory on every rank. Destroying one is collective.
class ScratchFile;

/// Bytes in some rank's part of a ScratchFile.
struct FilePlace {
  const ScratchFile* file = nullptr;
  int rank = 0;
  Size offset = 0;
};

/// The job's files, and the transfers to and from them. A rank reads the files of its own node itself, and asks their
/// owners for all else. Making and destroying one are collective, and one thread at a time may use it.
///
/// A write that fails is remembered, and becomes an Error of all ranks at the next `require_written`. A read that
/// fails aborts the job, so that nothing wrong is saved.
class DiskStore {
 public:
  /// Transfers that are waited for together.
  class Transfers {
    friend DiskStore;
    struct Local;
    std::shared_ptr<Local> local_;
    Requests remote_;
  };

  DiskStore(const World& world, const std::string& folder);
  ~DiskStore();

  /// Collective. Takes space for files of `bytes` in all, now, or throws an Error with Status::does_not_fit.
  void reserve(Size bytes);
  /// Collective. A file of zeros, with this rank's size.
  std::shared_ptr<ScratchFile> make_file(Size bytes);

  void start_read(const FilePlace& from, std::span<std::byte> into, Transfers& transfers);
  /// To this rank's file, and to pages that no other write under way touches.
  void start_write(const FilePlace& to, std::span<const std::byte> from, Transfers& transfers);
  /// Any bytes of any rank's file. Complete on return.
  void write(const FilePlace& to, std::span<const std::byte> from);
  void wait(Transfers& transfers);
  void wait_for_writes();
  /// Collective.
  void require_written();

  /// What this rank has asked of any rank's disk since the last call.
  Traffic take_traffic();

 private:
  friend ScratchFile;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc
