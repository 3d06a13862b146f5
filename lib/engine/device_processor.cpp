#include "engine/device_processor.hpp"

#include <algorithm>

#include "device/arithmetic.hpp"
#include "device/open.hpp"
#include "store/store.hpp"

namespace torcc {
namespace {

bool has(const std::vector<Tensor>& tensors, const Tensor& tensor) { return std::ranges::count(tensors, tensor) > 0; }

class DeviceProcessor final : public Processor {
 public:
  DeviceProcessor(const Machine& machine, const Store& store) : machine_(machine), store_(store) {}

  void apply(std::span<const MoveList> lists) override { session().arithmetic.apply(lists); }

  void gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c) override {
    session().arithmetic.gemm(m, n, k, alpha, a, b, beta, c);
  }

  void divide(std::span<const Division> divisions) override { session().arithmetic.divide(divisions); }

  /// The right side is never formed: each of its terms meets the left where it would have been added.
  std::vector<double> dots(std::span<const BlockDot> dots) override {
    std::vector<MoveList> lists;
    for (const BlockDot& dot : dots) {
      for (Move& move : lists.emplace_back(dot.right)) move.to = dot.left;
    }
    return session().arithmetic.dots(lists);
  }

  void split(double* values, float* high, float* low, Size count) override {
    apply(std::array{MoveList{Move::contiguous(values, high, count), adding(-1, high, values, count),
                              Move::contiguous(values, low, count), adding(1, high, values, count)}});
  }

  void join(const float* high, const float* low, double* values, Size count) override {
    apply(std::array{MoveList{Move::contiguous(high, values, count), adding(1, low, values, count)}});
  }

  std::byte* panel_memory(std::byte* in_workspace) override {
    return session().workspace + (in_workspace - workspace_.data());
  }

  std::byte* kept_memory(Size bytes, Buffer& /*owner*/) override {
    return bytes > 0 ? session().cache.reserve(bytes) : nullptr;
  }

  void leave(const Stage& next) override {
    for (const Tensor& tensor : next.held) show(tensor);
    session_.reset();
    held_ = next.held;
  }

  void enter(const Buffer& workspace) override {
    workspace_ = {workspace.data(), static_cast<std::size_t>(workspace.bytes())};
  }

  void begin(const Program& program, std::size_t number) override {
    // Intermediates share their memory with others, so each is forgotten as soon as it is dead.
    const auto is_dead = [&](const Tensor& tensor) {
      const auto uses_it = [&](const Line& line) { return has(line.tensors(), tensor); };
      return !has(held_, tensor) &&
             (number == 0 || std::ranges::none_of(std::span(program.lines()).subspan(number), uses_it));
    };
    forget_if(is_dead);
    const Line& line = program.lines()[number];
    for (const Tensor& tensor : line.tensors()) declare(tensor);
    written_ = line.written() ? std::optional(line.written()->tensor) : std::nullopt;
    if (written_) session().known.at(*written_).has_changed = true;
  }

  double end() override {
    Channel& channel = session().cache.channel();
    channel.finish();
    if (written_) drop_borrowed(session().known.at(*written_));
    return channel.copied_bytes() - std::exchange(session().counted_bytes, channel.copied_bytes());
  }

  void publish() override {
    if (machine_.ranks > 1 && written_) write_back(session().known.at(*written_));
  }

  void show(const Tensor& tensor) override {
    if (!session_) return;
    const auto found = session_->known.find(tensor);
    if (found != session_->known.end() && std::exchange(found->second.has_changed, false)) write_back(found->second);
  }

  void surrender(const Tensor& tensor) override {
    show(tensor);
    forget_if([&](const Tensor& known) { return known == tensor; });
  }

  void refresh() override {
    if (machine_.ranks > 1) forget_if([](const Tensor&) { return true; });
  }

 private:
  /// A tensor's blocks that this rank can reach in memory.
  struct Known {
    std::vector<std::span<std::byte>> own, borrowed;
    bool has_changed = false;
  };

  /// A stage's use of the device. It starts only when needed, as (T) has a stage in which it takes the device itself.
  struct Session {
    Session(Device& device, Size workspace_bytes) : cache(device), workspace(cache.reserve(workspace_bytes)) {}
    DeviceCache cache;
    std::byte* workspace;
    DeviceArithmetic arithmetic{cache};
    std::map<Tensor, Known> known;
    double counted_bytes = 0;
  };

  static Move adding(double factor, Reals from, Reals to, Size count) {
    return {from, to, {{{count, 1, 1}}}, factor, true};
  }

  Session& session() {
    if (!session_) {
      require(0);
      session_.emplace(*machine_.device, std::ssize(workspace_));
    }
    return *session_;
  }

  /// The same on all ranks.
  void require(Size block_bytes) const {
    const Size least = least_capacity(std::ssize(workspace_), block_bytes);
    if (least > machine_.device_bytes) refuse_device_memory("this job", least, machine_.device_bytes);
  }

  void declare(const Tensor& tensor) {
    const auto [entry, is_new] = session().known.try_emplace(tensor);
    if (!is_new) return;
    const Distribution& distribution = store_.distribution(tensor);
    require(distribution.largest_block() * real_bytes);
    for (int rank = 0; rank < machine_.ranks; ++rank) {
      for (const Distribution::Place& place : distribution.owned_by(rank)) {
        const Reals block = store_.locate(tensor, place.block).address();
        if (block.bytes == nullptr) break;
        auto& blocks = rank == rank_ ? entry->second.own : entry->second.borrowed;
        session().arithmetic.declare(
            blocks.emplace_back(block.bytes, tensor.shape().volume(place.block) * width(block.precision)));
      }
    }
  }

  void write_back(const Known& known) {
    for (const std::span<std::byte> block : known.own) session_->arithmetic.write_back(block);
  }

  /// Their owners have changed them.
  void drop_borrowed(const Known& known) {
    for (const std::span<std::byte> block : known.borrowed) {
      session_->arithmetic.forget(block);
      session_->arithmetic.declare(block);
    }
  }

  template <class Predicate>
  void forget_if(const Predicate& is_due) {
    if (!session_) return;
    std::erase_if(session_->known, [&](const auto& entry) {
      if (!is_due(entry.first)) return false;
      for (const std::span<std::byte> block : entry.second.own) session_->arithmetic.forget(block);
      for (const std::span<std::byte> block : entry.second.borrowed) session_->arithmetic.forget(block);
      return true;
    });
  }

  const Machine& machine_;
  const Store& store_;
  int rank_ = World().rank();
  std::vector<Tensor> held_;
  std::span<std::byte> workspace_;
  std::optional<Tensor> written_;  ///< By the present line.
  std::optional<Session> session_;
};

}  // namespace

std::shared_ptr<Device> open_gpus(const World& world, std::optional<Size> cap) {
  const int place = world.place_on_node(world.rank());
  std::size_t mine = 0;
  world.agree([&] { mine = std::hash<std::string>()(gpu_identity(place)); });
  // A launcher may show each rank a GPU of its own, or all of them the same few.
  const std::vector<std::size_t> all = world.gather(std::vector{mine});
  int sharers = 0;
  for (int rank = 0; rank < world.size(); ++rank)
    sharers += world.place_on_node(rank) >= 0 && all[rank] == mine ? 1 : 0;
  std::shared_ptr<Device> device;
  world.agree([&] { device = open_gpu(place, sharers, cap); });
  return device;
}

std::unique_ptr<Processor> make_device_processor(const Machine& machine, const Store& store) {
  return std::make_unique<DeviceProcessor>(machine, store);
}

}  // namespace torcc
