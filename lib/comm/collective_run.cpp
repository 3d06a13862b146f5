#include "comm/collective_run.hpp"

#include <algorithm>
#include <cstring>

namespace torcc {
namespace {

/// MPI copies a message of several runs through buffers, but can move a single run directly.
constexpr Size least_bytes_sent_alone = Size{128} << 10;

/// A committed datatype. MPI keeps it for as long as a call that was given it lasts.
class Datatype {
 public:
  /// Runs of bytes at absolute addresses.
  Datatype(const std::vector<int>& lengths, const std::vector<MPI_Aint>& addresses) {
    MPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), addresses.data(), MPI_BYTE, &type_);
    MPI_Type_commit(&type_);
  }
  /// The first bytes of a block.
  Datatype(int bytes, Size block) {
    MPI_Datatype run = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(bytes, MPI_BYTE, &run);
    MPI_Type_create_resized(run, 0, block, &type_);
    MPI_Type_free(&run);
    MPI_Type_commit(&type_);
  }
  Datatype(const Datatype&) = delete;
  Datatype& operator=(const Datatype&) = delete;
  ~Datatype() { MPI_Type_free(&type_); }

  operator MPI_Datatype() const { return type_; }  // NOLINT(*-explicit-*)

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

class ScriptRunner : public CollectiveRun {
 public:
  ScriptRunner(const TeamCall& call, const Script& script)
      : CollectiveRun(std::ssize(script.rounds)), call_(call), script_(script), cut_{call.block, script.pieces} {
    if (call.out == nullptr || (call.collective == Collective::scatter && call.member != 0)) return;
    const Size own = slot_of(call.collective, call.members, call.member) * call.block;
    std::memcpy(call.in + own, call.out + own, call.block);
  }

 private:
  void begin(Size round) override {
    for (const Script::Transfer& transfer : script_.rounds[round].receives) {
      as_messages(transfer,
                  [&](MPI_Datatype type) { MPI_Irecv(MPI_BOTTOM, 1, type, transfer.peer, 0, call_.team, request()); });
    }
    for (const Script::Transfer& transfer : script_.rounds[round].sends) {
      as_messages(transfer,
                  [&](MPI_Datatype type) { MPI_Isend(MPI_BOTTOM, 1, type, transfer.peer, 0, call_.team, request()); });
    }
  }

  void end(Size round) override {
    for (const Script::Sum& sum : script_.rounds[round].sums) {
      const std::span<std::byte> term = bytes_of(sum.term);
      Reals(bytes_of(sum.total).data(), call_.precision).visit([&]<class Real>(Real* total) {
        const Real* values = reinterpret_cast<const Real*>(term.data());
        const Size count = term.size() / sizeof(Real);
        for (Size i = 0; i < count; ++i) total[i] += values[i];
      });
    }
  }

  [[nodiscard]] std::span<std::byte> bytes_of(const PiecePlace& part) const {
    const Range range = cut_.bytes_of(part.piece);
    if (part.area == PiecePlace::Area::scratch) return call_.scratch.subspan(part.slot * cut_.longest(), range.size());
    std::byte* buffer = part.area == PiecePlace::Area::in ? call_.in : const_cast<std::byte*>(call_.out);
    return {buffer + part.slot * call_.block + range.begin, static_cast<std::size_t>(range.size())};
  }

  /// Posts a transfer as one message, unless its pieces are long or it is beyond the limit of one call. Both ends cut
  /// it at the same bytes.
  template <class Post>
  void as_messages(const Script::Transfer& transfer, Post post) const {
    std::vector<int> lengths;
    std::vector<MPI_Aint> addresses;
    Size room = call_limit();
    const auto flush = [&] {
      post(Datatype(lengths, addresses));
      lengths.clear();
      addresses.clear();
      room = call_limit();
    };
    for (const PiecePlace& part : transfer.parts) {
      for (std::span<std::byte> left = bytes_of(part); !left.empty();) {
        const Size length = std::min(room, std::ssize(left));
        MPI_Get_address(left.data(), &addresses.emplace_back());
        lengths.push_back(static_cast<int>(length));
        left = left.subspan(length);
        room -= length;
        if (room == 0 || cut_.longest() >= least_bytes_sent_alone) flush();
      }
    }
    if (!lengths.empty()) flush();
  }

  TeamCall call_;
  const Script& script_;
  BlockCut cut_;
};

/// How many bytes of each block one call of the library takes: whole numbers, if they are summed.
Size slice_of(const TeamCall& call) {
  const bool sums = call.collective == Collective::reduce_scatter;
  const Size total = sums ? std::min(call_limit(), std::ssize(call.scratch)) : call_limit();
  return std::max<Size>(8, total / (call.collective == Collective::broadcast ? 1 : call.members) / 8 * 8);
}

class LibraryRunner : public CollectiveRun {
 public:
  explicit LibraryRunner(const TeamCall& call)
      : CollectiveRun(ceil_div(call.block, slice_of(call))), call_(call), slice_(slice_of(call)) {}

 private:
  void begin(Size round) override {
    const Size offset = round * slice_;
    const int bytes = static_cast<int>(std::min(slice_, call_.block - offset));
    const Datatype slice(bytes, call_.block);
    const std::byte* out = call_.out == nullptr ? nullptr : call_.out + offset;
    std::byte* in = call_.in + offset;
    switch (call_.collective) {
      case Collective::broadcast:
        MPI_Ibcast(in, bytes, MPI_BYTE, 0, call_.team, request());
        break;
      case Collective::scatter:
        MPI_Iscatter(out, 1, slice, in, bytes, MPI_BYTE, 0, call_.team, request());
        break;
      case Collective::allgather:
        MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 1, slice, call_.team, request());
        break;
      case Collective::reduce_scatter:
        begin_sum(in, bytes);
        break;
      case Collective::all_to_all:
        MPI_Ialltoall(out, 1, slice, in, 1, slice, call_.team, request());
        break;
      case Collective::bit_reversal:
        begin_bit_reversal(out, in, slice);
    }
  }

  /// MPI sums only its own types, so the slices are packed.
  void begin_sum(std::byte* in, int bytes) {
    for (Size member = 0; member < call_.members; ++member) {
      std::memcpy(&call_.scratch[member * bytes], in + member * call_.block, bytes);
    }
    MPI_Ireduce_scatter_block(call_.scratch.data(), in + call_.member * call_.block, bytes / width(call_.precision),
                              call_.precision == Precision::fp32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, call_.team,
                              request());
  }

  void begin_bit_reversal(const std::byte* out, std::byte* in, MPI_Datatype slice) {
    ones_.resize(call_.members, 1);
    slots_.resize(call_.members);
    for (int other = 0; other < call_.members; ++other) slots_[other] = slot_of(call_.collective, call_.members, other);
    MPI_Ialltoallv(out, ones_.data(), slots_.data(), slice, in, ones_.data(), slots_.data(), slice, call_.team,
                   request());
  }

  TeamCall call_;
  Size slice_;
  std::vector<int> ones_, slots_;
};

}  // namespace

bool CollectiveRun::advance() {
  while (ended_ < rounds_) {
    if (begun_ == ended_) begin(begun_++);
    int done = 0;
    MPI_Testall(static_cast<int>(pending_.size()), pending_.data(), &done, MPI_STATUSES_IGNORE);
    if (done == 0) return false;
    pending_.clear();
    end(ended_++);
  }
  return true;
}

std::unique_ptr<CollectiveRun> by_script(const TeamCall& call, const Script& script) {
  return std::make_unique<ScriptRunner>(call, script);
}

std::unique_ptr<CollectiveRun> by_library(const TeamCall& call) { return std::make_unique<LibraryRunner>(call); }

}  // namespace torcc
