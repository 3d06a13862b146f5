#include "store/disk_store.hpp"

#include <unistd.h>

#include <array>
#include <optional>
#include <set>
#include <system_error>

#include "comm/file_service.hpp"
#include "core/process.hpp"
#include "core/stopwatch.hpp"
#include "core/units.hpp"
#include "plan/disk_layout.hpp"
#include "store/direct_file.hpp"
#include "store/io_queue.hpp"

namespace torcc {
namespace {

static_assert(FileService::buffer_bytes < io_thread_bytes);

/// How other ranks name a rank's file.
struct Handle {
  int process = 0, descriptor = 0;
  Size device = 0, inode = 0;
};

/// Ranks of a node may yet be in separate containers.
bool can_open(const Handle& handle) {
  try {
    return DirectFile(handle.process, handle.descriptor).identity() == std::pair(handle.device, handle.inode);
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

struct DiskStore::Transfers::Local : IoQueue::Batch {};

struct DiskStore::State {
  World world;
  std::string folder;
  /// Holds the space that is reserved and not in use.
  std::optional<DirectFile> ballast;
  Size reserved_bytes = 0, used_bytes = 0;

  std::mutex unaligned_writes, failure_mutex;
  std::string failure;
  Traffic traffic;
  std::set<std::shared_ptr<IoQueue::Batch>> writing;
  IoQueue queue;
  std::optional<FileService> service;

  void fit_ballast(Size coming_bytes = 0) {
    if (ballast) ballast->resize(std::max<Size>(reserved_bytes - used_bytes - coming_bytes, 0));
  }

  void count(double Traffic::*bytes, std::size_t size) {
    traffic.*bytes += static_cast<double>(size);
    ++traffic.disk_requests;
  }

  [[nodiscard]] std::string complaint(const std::system_error& error) const {
    return fmt::format("scratch {} on {} is full or has failed ({})", folder, host_name(), error.what());
  }

  void write_or_remember(int descriptor, Size offset, std::span<const std::byte> from) {
    try {
      write_direct(descriptor, offset, from);
    } catch (const std::system_error& error) {
      const std::scoped_lock lock(failure_mutex);
      failure = complaint(error);
    }
  }

  void write_in_turn(FileService::Place to, std::span<const std::byte> from) {
    const std::scoped_lock lock(unaligned_writes);
    write_or_remember(static_cast<int>(to.file), to.offset, from);
  }

  /// What it throws is no Error, so it aborts the job, from the thread that serves other ranks too.
  void read(FileService::Place from, std::span<std::byte> into) const {
    try {
      read_direct(static_cast<int>(from.file), from.offset, into);
    } catch (const std::system_error& error) {
      throw std::runtime_error(complaint(error));
    }
  }

  void start(Transfers& transfers, std::function<void()> job) {
    if (!transfers.local_) transfers.local_ = std::make_shared<Transfers::Local>();
    queue.start(transfers.local_, std::move(job));
  }

  template <class Wait>
  void timed(const Wait& wait) {
    const Stopwatch watch;
    wait();
    traffic.disk_waiting_seconds += watch.seconds();
  }
};

class ScratchFile {
 public:
  ScratchFile(DiskStore::State& store, Size bytes) : store_(store), bytes_(bytes) {
    store.world.agree([&] { allocate(); });
    const auto [device, inode] = file_->identity();
    handles_ = store.world.gather(std::vector{Handle{getpid(), file_->descriptor(), device, inode}});
    for (int rank = 0; rank < store.world.size(); ++rank) {
      is_near_.push_back(store.world.place_on_node(rank) >= 0 && can_open(handles_[rank]));
    }
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    store_.queue.wait_for_all();
    store_.world.barrier();
    file_.reset();
    store_.used_bytes -= bytes_;
    try {
      store_.fit_ballast();
    } catch (const std::system_error&) {  // The next file that lacks room says so.
    }
  }

  [[nodiscard]] const Handle& handle(int rank) const { return handles_[rank]; }
  [[nodiscard]] bool is_near(int rank) const { return is_near_[rank]; }

 private:
  void allocate() {
    try {
      store_.fit_ballast(bytes_);
      file_.emplace(store_.folder).resize(bytes_);
      store_.used_bytes += bytes_;
    } catch (const std::system_error& error) {
      fail(Status::failed, "{}; free {} a rank there, or name another scratch, and run the job again",
           store_.complaint(error), format_bytes(store_.used_bytes + bytes_));
    }
  }

  DiskStore::State& store_;
  Size bytes_;
  std::optional<DirectFile> file_;
  std::vector<Handle> handles_;
  std::vector<bool> is_near_;
};

DiskStore::DiskStore(const World& world, const std::string& folder) : state_(new State{world, folder}) {
  if (world.size() == 1) return;
  state_->service.emplace(world, std::bind_front(&State::read, state_.get()),
                          std::bind_front(&State::write_in_turn, state_.get()));
}

DiskStore::~DiskStore() = default;

void DiskStore::reserve(Size bytes) {
  State& state = *state_;
  state.reserved_bytes = bytes;
  state.world.agree([&] {
    try {
      if (!state.ballast) state.ballast.emplace(state.folder);
      state.fit_ballast();
    } catch (const std::system_error& error) {
      state.ballast.reset();
      fail(Status::does_not_fit, "the job needs {} of disk a rank, but {}; free that much, or name another scratch",
           format_bytes(bytes), state.complaint(error));
    }
  });
}

std::shared_ptr<ScratchFile> DiskStore::make_file(Size bytes) {
  return std::make_shared<ScratchFile>(*state_, whole_pages(bytes));
}

void DiskStore::start_read(const FilePlace& from, std::span<std::byte> into, Transfers& transfers) {
  State& state = *state_;
  const Handle handle = from.file->handle(from.rank);
  state.count(&Traffic::disk_read_bytes, into.size());
  if (from.rank == state.world.rank()) {
    state.start(transfers, [=, &state] { state.read({handle.descriptor, from.offset}, into); });
  } else if (from.file->is_near(from.rank)) {
    // Kept open, the files of a node's ranks would pass the usual limit on descriptors.
    state.start(transfers, [=, &state] {
      state.read({DirectFile(handle.process, handle.descriptor).descriptor(), from.offset}, into);
    });
  } else {
    state.traffic.remote_bytes += static_cast<double>(into.size());
    ++state.traffic.messages;
    state.service->get(from.rank, {handle.descriptor, from.offset}, into, transfers.remote_);
  }
}

void DiskStore::start_write(const FilePlace& to, std::span<const std::byte> from, Transfers& transfers) {
  State& state = *state_;
  TORCC_ASSERT(to.rank == state.world.rank());
  state.count(&Traffic::disk_written_bytes, from.size());
  state.start(transfers,
              [=, &state] { state.write_or_remember(to.file->handle(to.rank).descriptor, to.offset, from); });
  state.writing.insert(transfers.local_);
}

void DiskStore::write(const FilePlace& to, std::span<const std::byte> from) {
  State& state = *state_;
  const FileService::Place place{to.file->handle(to.rank).descriptor, to.offset};
  state.count(&Traffic::disk_written_bytes, from.size());
  state.timed([&] {
    to.rank == state.world.rank() ? state.write_in_turn(place, from) : state.service->put(to.rank, place, from);
  });
}

void DiskStore::wait(Transfers& transfers) {
  state_->timed([&] {
    if (transfers.local_) state_->queue.wait(*transfers.local_);
    transfers.remote_.wait();
  });
}

void DiskStore::wait_for_writes() {
  state_->timed([&] {
    for (const auto& batch : std::exchange(state_->writing, {})) state_->queue.wait(*batch);
  });
}

void DiskStore::require_written() {
  state_->world.agree([&] {
    const std::scoped_lock lock(state_->failure_mutex);
    if (state_->failure.empty()) return;
    fail(Status::failed, "{}; free space there, or name another scratch, and run the job again", state_->failure);
  });
}

Traffic DiskStore::take_traffic() { return std::exchange(state_->traffic, {}); }

}  // namespace torcc
