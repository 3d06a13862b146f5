#include "engine/profile.hpp"

#include <algorithm>

namespace torcc {

void Counters::count(std::span<const MoveList> lists) {
  for (const MoveList& list : lists) {
    for (const Move& move : list) packed_bytes += static_cast<double>(move.volume() * width(move.to.precision));
    pieces += static_cast<double>(list.size());
  }
}

LineProfile& Profile::record(const std::string& program, const std::string& text, double seconds,
                             const Counters& before, const Counters& after) {
  const auto is_it = [&](const LineProfile& line) { return line.program == program && line.text == text; };
  const auto found = std::ranges::find_if(lines, is_it);
  LineProfile& line = found != lines.end() ? *found : lines.emplace_back(LineProfile{{}, program, text});
  line.seconds += seconds;
  line.flops += after.flops - before.flops;
  line.add(Traffic(after).add(before, -1));
  return line;
}

Profile Profile::over_ranks(const World& world, double waiting_seconds) const {
  std::vector<double> seconds;
  std::vector<double> counts;
  double busy = -waiting_seconds;
  for (const LineProfile& line : lines) {
    busy += seconds.emplace_back(line.seconds);
    counts.push_back(line.flops);
    for (const auto& count : traffic_counts) counts.push_back(line.*count.second);
  }
  world.max(seconds);
  world.sum(counts);
  Profile all{lines, world.gather(std::vector{busy}), collectives};
  auto next = counts.begin();
  for (std::size_t n = 0; n < lines.size(); ++n) {
    all.lines[n].seconds = seconds[n];
    all.lines[n].flops = *next++;
    for (const auto& count : traffic_counts) all.lines[n].*count.second = *next++;
  }
  return all;
}

Traffic Profile::traffic() const {
  Traffic total;
  for (const LineProfile& line : lines) total.add(line);
  return total;
}

}  // namespace torcc
