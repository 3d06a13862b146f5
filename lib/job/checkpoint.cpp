#include "job/checkpoint.hpp"

#include <fstream>

#include "core/process.hpp"
#include "core/stopwatch.hpp"
#include "io/durable.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;

constexpr const char* triples_table = "triples/progress";

/// Ties (T) progress to the very amplitudes that it was summed over.
Fingerprint triples_fingerprint(const Fingerprint& problem, checkpoint::Checksum amplitudes) {
  return {problem[0] ^ problem[1], amplitudes};
}

/// A rename would replace a link, not the file that it points to.
fs::path through_links(fs::path path) {
  std::error_code error;
  for (int hops = 0; hops < 8 && fs::is_symlink(path, error); ++hops) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

}  // namespace

bool has_format(const World& world, const fs::path& path, const std::string& format) {
  const std::optional<checkpoint::Label> label = checkpoint::read_label(world, path);
  if (!label || label->format != format) return false;
  if (label->version <= checkpoint::format_version) return true;
  fail(Status::bad_input,
       "checkpoint {} has format version {}, but this torcc reads only up to version {}; use a newer torcc, or move "
       "the file away to start afresh",
       path.string(), label->version, checkpoint::format_version);
}

bool exists_on_root(const World& world, const fs::path& path) {
  std::error_code error;
  return world.any(world.is_root() && fs::exists(path, error));
}

fs::path triples_path(const fs::path& checkpoint) { return checkpoint.string() + ".triples"; }

std::vector<double> read_triples(const World& world, const fs::path& path, const SavedState& saved) {
  const checkpoint::Reader file(world, path);
  const checkpoint::Contents& contents = file.contents();
  const bool belongs = saved.progress.ccsd && contents.tables.contains(triples_table) &&
                       contents.fingerprint == triples_fingerprint(saved.progress.fingerprint, saved.file.checksum(0));
  return belongs ? contents.tables.at(triples_table).values : std::vector<double>();
}

Checkpoint::Checkpoint(const World& world, const Log& log, const fs::path& path,
                       const std::function<void()>& while_waiting)
    : world_(world), log_(log), path_(through_links(path)) {
  claim(while_waiting);
  std::error_code error;
  world.agree([&] {
    if (world.place_on_node(world.rank()) != 0 || fs::exists(Owner::file_for(path_), error)) return;
    fail(Status::bad_input, "checkpoint {} is in a folder that host {} does not share; put it on a shared file system",
         path_.string(), host_name());
  });
}

void Checkpoint::claim(const std::function<void()>& while_waiting) {
  bool in_use = false;  // Agreement keeps an Error's status and message, but not its type.
  try {
    world_.agree([&] {
      try {
        if (world_.is_root()) owner_.emplace(path_, log_, while_waiting, Owner::Timing{});
      } catch (const CheckpointInUse&) {
        in_use = true;
        throw;
      }
    });
  } catch (const Error& error) {
    if (world_.any(in_use)) throw CheckpointInUse(error);
    throw;
  }
  if (!world_.is_root()) return;
  for (const fs::path& file : {path_, triples_path(path_)}) checkpoint::remove_temporaries(file);
}

Progress Checkpoint::open(const Fingerprint& fingerprint) {
  if (!exists_on_root(world_, path_)) return {fingerprint};
  if (!has_format(world_, path_, checkpoint_format)) {
    set_aside_damaged(path_, fmt::format("{} is damaged, or is no checkpoint", path_.string()));
    return {fingerprint};
  }
  try {
    saved_.emplace(world_, path_);
    const int vectors = saved_->progress.fingerprint == fingerprint ? std::ssize(saved_->file.contents().vectors) : 0;
    for (int vector = 0; vector < vectors; ++vector) saved_->file.verify(vector);
  } catch (const Error& damage) {
    saved_.reset();
    const std::string why = damage.what();
    set_aside_damaged(path_, why.substr(0, why.find("; ")));
    return {fingerprint};
  }
  if (saved_->progress.fingerprint != fingerprint) {
    saved_.reset();
    set_aside(path_, "foreign",
              fmt::format("{} is of another problem: the integrals, frozen-core, symmetry or fno-threshold "
                          "differ",
                          path_.string()));
    return {fingerprint};
  }
  Progress progress = saved_->progress;
  if (progress.ccsd) open_triples(progress);
  if (progress.history.empty()) {
    saved_.reset();
  } else {
    amplitudes_checksum_ = saved_->file.checksum(0);
  }
  return progress;
}

void Checkpoint::open_triples(Progress& progress) const {
  const fs::path path = triples_path(path_);
  if (!exists_on_root(world_, path)) return;
  if (has_format(world_, path, triples_format)) {
    try {
      progress.triples = read_triples(world_, path, *saved_);
      return;
    } catch (const Error&) {  // Set aside below.
    }
  }
  set_aside_damaged(path, fmt::format("{}, the progress of (T), is damaged", path.string()));
}

void Checkpoint::set_aside(const fs::path& file, const char* suffix, const std::string& why) const {
  std::string aside;
  world_.agree([&] {
    if (!world_.is_root()) return;
    aside = rename_aside(file, suffix);
    std::error_code error;
    if (fs::exists(triples_path(file), error)) rename_durably(triples_path(file), triples_path(aside));
  });
  log_("Checkpoint: {}. It is kept as {}, and the work starts afresh.", why, aside);
}

void Checkpoint::set_aside_damaged(const fs::path& file, const std::string& why) const {
  world_.agree([&] { require_readable(file, world_.size(), world_.rank()); });
  set_aside(file, "damaged", why);
}

void Checkpoint::abandon_triples() const {
  set_aside(triples_path(path_), "unused", "its (T) progress does not serve this precision, triples-error and seed");
}

void Checkpoint::restore(LiveAmplitudes live, Diis* diis) {
  const int stored = static_cast<int>(saved_->file.contents().vectors.size() / 2);
  if (diis != nullptr) live.diis = diis->restore(stored);
  get_vectors(world_, saved_->file, live);
  saved_.reset();
}

Size Checkpoint::save(const Progress& progress, const LiveAmplitudes* live) {
  checkpoint::Contents contents{checkpoint_format, progress.fingerprint, to_tables(progress)};
  if (live != nullptr) {
    contents.vectors = vector_names(std::ssize(live->diis));
    contents.offsets = PairLayout(live->spaces).offsets();
    live->engine.synchronize();
  }
  return write(path_, contents, live);
}

Size Checkpoint::save_triples(const Progress& progress) {
  const checkpoint::Table table{{std::ssize(progress.triples)}, progress.triples};
  return write(
      triples_path(path_),
      {triples_format, triples_fingerprint(progress.fingerprint, *amplitudes_checksum_), {{triples_table, table}}},
      nullptr);
}

Size Checkpoint::write(const fs::path& file, const checkpoint::Contents& contents, const LiveAmplitudes* live) {
  const auto require_ownership = [&] {
    if (!world_.is_root() || owner_->holds()) return;
    fail(Status::failed, "{} is no longer this job's: another job has taken it over, or {} was removed", path_.string(),
         Owner::file_for(path_).string());
  };
  world_.agree(require_ownership);
  const auto fill = [&](const checkpoint::PutRecords& put) { put_vectors(world_, *live, put); };
  const std::vector<checkpoint::Checksum> sums = checkpoint::write(world_, file, contents, fill, require_ownership);
  if (live != nullptr) {
    live->engine.synchronize();
    amplitudes_checksum_ = sums[0];
  }
  std::error_code error;
  Size bytes = world_.is_root() ? static_cast<Size>(fs::file_size(file, error)) : 0;
  world_.broadcast_value(bytes);
  return bytes;
}

void Checkpoint::abandon_amplitudes() const {
  if (amplitudes_checksum_) set_aside(path_, "diverged", fmt::format("CCSD diverged from {}", path_.string()));
}

double Checkpoint::probe_seconds_per_byte() const {
  constexpr Size bytes = Size{4} << 20;
  const Stopwatch watch;
  if (world_.is_root()) {
    const fs::path file = checkpoint::temporary_path(path_);
    const std::string piece(1 << 18, 't');
    std::ofstream stream(file);
    for (Size written = 0; written < bytes; written += std::ssize(piece)) stream << piece;
    stream.close();
    try {
      sync_file(file);
    } catch (const Error&) {  // A full disk is reported by the write that needs the space.
    }
    std::error_code error;
    fs::remove(file, error);
  }
  return world_.max(watch.seconds()) / bytes;
}

Size Checkpoint::free_bytes() const {
  std::error_code error;
  const fs::space_info space = fs::space(Owner::file_for(path_), error);
  const bool known = !error && space.capacity > 0;
  Size bytes = known ? static_cast<Size>(space.available) : std::numeric_limits<Size>::max();
  world_.broadcast_value(bytes);
  return bytes;
}

void Checkpoint::release() const {
  if (!owner_) return;
  if (owner_->holds()) checkpoint::remove_temporaries(path_);
  owner_->release();
}

}  // namespace torcc
