#pragma once

#include <map>
#include <memory>

#include "comm/window.hpp"
#include "plan/stage_plan.hpp"
#include "store/disk_store.hpp"

namespace torcc {

/// Numbers in some rank's part of a window, or else of a file.
struct Location {
  const Window* window = nullptr;
  int rank = 0;
  Size offset = 0;  ///< Bytes.
  Precision precision = Precision::fp64;
  const ScratchFile* file = nullptr;

  /// Null if they are on another node or on disk.
  [[nodiscard]] Reals address() const;
  [[nodiscard]] FilePlace in_file() const { return {file, rank, offset}; }
  Location operator+(Size elements) const {
    return {window, rank, offset + elements * width(precision), precision, file};
  }
};

/// Where blocks live. A large held tensor has a window or a file of its own, so that it can be freed alone; the small
/// ones that a stage adds share a window; its intermediates and outboxes share another, and a file.
class Store {
 public:
  /// Collective if there is a disk.
  explicit Store(const World& world, const std::optional<Disk>& disk = {});

  [[nodiscard]] int rank() const { return world_.rank(); }
  [[nodiscard]] Distributions& distributions() { return distributions_; }
  /// Collective. Frees before it allocates, so that two stages never add up. Tensors that stay move between memory
  /// and the disk as the plan says.
  void enter(const Stage& stage, const StagePlan& plan);
  /// Lays a program's intermediates in the scratch window and file, in place of the last program's.
  void place_intermediates(const ProgramPlan& plan, Precision precision);

  [[nodiscard]] const Distribution& distribution(const Tensor& tensor) const { return *home(tensor).distribution; }
  [[nodiscard]] Precision precision(const Tensor& tensor) const { return home(tensor).precision; }
  [[nodiscard]] bool is_on_disk(const Tensor& tensor) const { return home(tensor).file != nullptr; }
  [[nodiscard]] Location locate(const Tensor& tensor, const Block& stored) const;
  [[nodiscard]] Location outbox(int rank, Precision precision) const {
    return {scratch_.get(), rank, outbox_start_, precision};
  }
  /// Complete on return.
  void put(const Location& location, std::span<const std::byte> from) const;
  /// As Window::synchronize, for files too. Throws on all ranks if a write has failed.
  bool synchronize(bool flag = false) const;

  [[nodiscard]] bool has_disk() const { return disk_ != nullptr; }
  [[nodiscard]] DiskStore& disk() const { return *disk_; }
  /// Aligned memory for blocks on their way to or from the disk. Waits for the writes of its last user.
  [[nodiscard]] std::span<std::byte> staging() const;

 private:
  struct Home {
    std::shared_ptr<Window> window;
    const Distribution* distribution = nullptr;
    Size start = 0;  ///< Bytes.
    Precision precision = Precision::fp64;
    std::shared_ptr<ScratchFile> file;
  };
  Home in_file(const Tensor& tensor);
  void allocate_together(const std::vector<Tensor>& tensors);
  void allocate(const std::vector<Tensor>& tensors);
  void relocate(const Tensor& tensor);
  [[nodiscard]] Size bytes_of(const Tensor& tensor);
  [[nodiscard]] const Home& home(const Tensor& tensor) const;
  [[nodiscard]] static Location locate(const Home& home, const Distribution::Place& place);

  World world_;
  Distributions distributions_;
  Buffer staging_;
  std::unique_ptr<DiskStore> disk_;
  std::map<Tensor, Home> held_, intermediates_;
  std::shared_ptr<Window> scratch_;
  std::shared_ptr<ScratchFile> scratch_file_;
  Size outbox_start_ = 0;
};

}  // namespace torcc
