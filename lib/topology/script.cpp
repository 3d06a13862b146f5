#include "topology/script.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace torcc {
namespace {

class Writer {
 public:
  Writer(const Schedule& schedule, int member) : schedule_(schedule), member_(member) {}

  Script::Round round_for(const ScheduleStep& step) {
    Script::Round round;
    const bool listed = schedule_.symmetry == Invariance::none;
    for (const PieceMove& move : step) {
      if (!listed || move.from == member_) send(round, listed ? move : copy_from(schedule_, move, member_));
      if (!listed || move.to == member_) receive(round, listed ? move : copy_to(schedule_, move, member_));
    }
    free_.insert(free_.end(), freed_.rbegin(), freed_.rend());
    freed_.clear();
    return round;
  }

  [[nodiscard]] int slots() const { return slots_; }

 private:
  [[nodiscard]] bool in_place() const {
    const Collective is = schedule_.collective;
    return is == Collective::broadcast || is == Collective::allgather || is == Collective::reduce_scatter;
  }

  [[nodiscard]] PiecePlace in_buffer(PiecePlace::Area area, int other, const PieceMove& move) const {
    return {area, slot_of(schedule_.collective, schedule_.torus.size(), other), move.piece};
  }

  PiecePlace in_scratch(const PieceMove& move) {
    if (free_.empty()) free_.push_back(slots_++);
    const PiecePlace part{PiecePlace::Area::scratch, free_.back(), move.piece};
    free_.pop_back();
    return part;
  }

  void send(Script::Round& round, const PieceMove& move) {
    PiecePlace part = in_buffer(in_place() ? PiecePlace::Area::in : PiecePlace::Area::out, move.target, move);
    if (const auto passing = passing_.extract({move.source, move.target, move.piece})) {
      part = passing.mapped();
      freed_.push_back(part.slot);
    }
    add(round.sends, move.to, part);
  }

  void receive(Script::Round& round, const PieceMove& move) {
    PiecePlace part = in_buffer(PiecePlace::Area::in, move.source, move);
    if (schedule_.collective == Collective::reduce_scatter) {
      part = round.sums.emplace_back(Script::Sum{in_scratch(move), part}).term;
      freed_.push_back(part.slot);
    } else if (!in_place() && move.target != member_) {
      part = passing_[{move.source, move.target, move.piece}] = in_scratch(move);
    }
    add(round.receives, move.from, part);
  }

  static void add(std::vector<Script::Transfer>& transfers, int peer, const PiecePlace& part) {
    const auto found = std::ranges::find(transfers, peer, &Script::Transfer::peer);
    (found == transfers.end() ? transfers.emplace_back(Script::Transfer{peer, {}}) : *found).parts.push_back(part);
  }

  const Schedule& schedule_;
  int member_, slots_ = 0;
  /// Pieces that wait here on their way to another member.
  std::map<std::array<int, 3>, PiecePlace> passing_;
  /// Slots that can be used now, and those that can after this round.
  std::vector<int> free_, freed_;
};

}  // namespace

Range BlockCut::bytes_of(int piece) const {
  return {std::min(block, piece * longest()), std::min(block, (piece + 1) * longest())};
}

Script script_of(const Schedule& rounds, int member) {
  Script script{rounds.pieces, {}};
  Writer writer(rounds, member);
  for (const ScheduleStep& step : rounds.steps) script.rounds.push_back(writer.round_for(step));
  return script;
}

Size scratch_slots(const Schedule& rounds) {
  int most = 0;
  for (int member = 0; member < (rounds.symmetry == Invariance::none ? rounds.torus.size() : 1); ++member) {
    Writer writer(rounds, member);
    for (const ScheduleStep& step : rounds.steps) writer.round_for(step);
    most = std::max(most, writer.slots());
  }
  return most;
}

}  // namespace torcc
