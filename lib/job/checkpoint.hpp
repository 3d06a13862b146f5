#pragma once

#include "io/integrals.hpp"
#include "job/owner.hpp"
#include "job/progress.hpp"
#include "job/stored_amplitudes.hpp"

namespace torcc {

inline constexpr const char* triples_format = "torcc-triples-progress";

/// A checkpoint file, verified but for its vectors. Damage is bad input.
struct SavedState {
  /// Collective.
  SavedState(const World& world, const std::filesystem::path& path)
      : file(world, path), progress(from_tables(file.contents())) {}
  checkpoint::Reader file;
  Progress progress;
};

/// Collective. Whether the file calls itself `format`. A newer version is bad input.
bool has_format(const World& world, const std::filesystem::path& path, const std::string& format);
/// Collective. Whether the root sees anything at `path`.
bool exists_on_root(const World& world, const std::filesystem::path& path);
/// Beside the checkpoint, so that saving (T) leaves the amplitudes alone.
std::filesystem::path triples_path(const std::filesystem::path& checkpoint);
/// Collective. The (T) progress in a file, or nothing if it belongs to other amplitudes than `saved`'s.
std::vector<double> read_triples(const World& world, const std::filesystem::path& path, const SavedState& saved);

/// A job's own checkpoint. Calls are collective.
class Checkpoint {
 public:
  /// Claims it, and checks that all ranks see its folder.
  Checkpoint(const World& world, const Log& log, const std::filesystem::path& path,
             const std::function<void()>& while_waiting);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// What it holds of this problem. Anything else at its path is renamed aside.
  Progress open(const Fingerprint& fingerprint);

  /// After `open` has found amplitudes. Without `diis` it reads only those.
  void restore(LiveAmplitudes live, Diis* diis);
  /// `live` is null before the first iteration. Returns the file's size.
  Size save(const Progress& progress, const LiveAmplitudes* live);
  /// Belongs to the amplitudes last saved or opened.
  Size save_triples(const Progress& progress);

  /// Renames it aside if it has amplitudes, so that a job with another level shift does not start where one diverged.
  void abandon_amplitudes() const;

  /// Renames aside (T) progress that this job's settings cannot use.
  void abandon_triples() const;

  /// Times a small write.
  [[nodiscard]] double probe_seconds_per_byte() const;
  [[nodiscard]] Size free_bytes() const;
  /// Not collective, and safe on any thread: for an abort.
  void release() const;

 private:
  void claim(const std::function<void()>& while_waiting);
  void set_aside(const std::filesystem::path& file, const char* suffix, const std::string& why) const;
  /// Unless it is only the system that cannot read it just now.
  void set_aside_damaged(const std::filesystem::path& file, const std::string& why) const;
  void open_triples(Progress& progress) const;
  Size write(const std::filesystem::path& file, const checkpoint::Contents& contents, const LiveAmplitudes* live);

  World world_;
  Log log_;
  std::filesystem::path path_;
  std::optional<Owner> owner_;
  std::optional<SavedState> saved_;
  std::optional<checkpoint::Checksum> amplitudes_checksum_;
};

}  // namespace torcc
