#include "job/stored_amplitudes.hpp"

#include <algorithm>

namespace torcc {
namespace {

int offset_vector(Size entry) { return static_cast<int>(1 + 2 * entry); }
int step_vector(Size entry) { return static_cast<int>(2 + 2 * entry); }

/// `take(amplitudes, values)` fetches the same records of any amplitudes.
template <class Take>
void put_records(const LiveAmplitudes& live, Range records, const checkpoint::PutRecords& put,
                 std::array<std::vector<double>, 2>& buffers, Take take) {
  auto& [values, offset] = buffers;
  take(live.amplitudes, values);
  put(0, records, values);
  offset.assign(values.size(), 0.0);
  for (Size n = std::ssize(live.diis) - 1; n >= 0; --n) {
    take(live.diis[n].link, values);
    std::ranges::transform(offset, values, offset.begin(), std::plus());
    put(offset_vector(n), records, offset);
    take(live.diis[n].step, values);
    put(step_vector(n), records, values);
  }
}

void get_vector(const World& world, Engine& engine, PairTransfer& transfer, StoredVector stored,
                const Amplitudes& target) {
  world.agree([&] {
    if (world.is_root()) engine.write(target.singles, whole(target.singles), stored.singles());
    transfer.scatter(target.doubles, [&](const PairTransfer::Patch& patch) {
      const PairMatrix pair = stored.pair(patch.i, patch.j, patch.rows, patch.columns);
      for (Size a = patch.rows.begin; a < patch.rows.end; ++a) {
        for (Size b = patch.columns.begin; b < patch.columns.end; ++b) patch(a, b) = pair(a, b);
      }
    });
  });
  engine.synchronize();
}

/// Each link holds its entry's offset from the amplitudes, and gives up the next entry's.
void turn_offsets_into_links(const LiveAmplitudes& live) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(live.spaces);
  const Program eq("DIIS");
  for (std::size_t n = 1; n < live.diis.size(); ++n) {
    const Amplitudes &older = live.diis[n - 1].link, &newer = live.diis[n].link;
    eq(older.singles(i, a)) -= newer.singles(i, a);
    eq(older.doubles(i, a, j, b)) -= newer.doubles(i, a, j, b);
  }
  live.engine.run(eq, Precision::fp64);
}

}  // namespace

std::vector<std::string> vector_names(Size diis_entries) {
  std::vector<std::string> names{"amplitudes"};
  for (Size n = 0; n < diis_entries; ++n) {
    names.push_back(fmt::format("diis/offset{}", n));
    names.push_back(fmt::format("diis/step{}", n));
  }
  return names;
}

void put_vectors(const World& world, const LiveAmplitudes& live, const checkpoint::PutRecords& put) {
  PairTransfer transfer(world, live.engine, live.spaces);
  std::array<std::vector<double>, 2> buffers;
  if (world.is_root()) {
    put_records(live, {0, 1}, put, buffers, [&](const Amplitudes& from, std::vector<double>& values) {
      values.resize(volume(whole(from.singles)));
      live.engine.read(from.singles, whole(from.singles), values);
    });
  }
  for (const PairTransfer::Batch& batch : transfer.batches()) {
    put_records(live, batch.records(), put, buffers, [&](const Amplitudes& from, std::vector<double>& values) {
      transfer.gather(from.doubles, batch, values);
    });
  }
}

void get_vectors(const World& world, const checkpoint::Reader& file, const LiveAmplitudes& live) {
  PairTransfer transfer(world, live.engine, live.spaces);
  const auto get = [&](int vector, const Amplitudes& target) {
    get_vector(world, live.engine, transfer, StoredVector(file, vector, transfer.layout()), target);
  };
  live.engine.synchronize();
  get(0, live.amplitudes);
  Size stored = std::ssize(file.contents().vectors) / 2 - std::ssize(live.diis);
  for (const Diis::Entry& entry : live.diis) {
    get(offset_vector(stored), entry.link);
    get(step_vector(stored++), entry.step);
  }
  turn_offsets_into_links(live);
}

StoredVector::StoredVector(const checkpoint::Reader& file, int vector, const PairLayout& layout)
    : file_(file), vector_(vector), layout_(layout), record_(layout.largest_record()) {
  TORCC_ASSERT(file.contents().offsets == layout.offsets());
}

std::span<const double> StoredVector::singles() {
  const auto values = std::span(record_).first(layout_.offsets()[1]);
  file_.read(vector_, 0, values);
  return values;
}

PairMatrix StoredVector::pair(Size i, Size j, Range rows, Range columns) {
  const Range needed = i < j && !layout_.spin_orbitals() ? columns : rows;
  const std::vector<Size>& starts = layout_.rows(i, j).starts;
  const Size record = layout_.offsets()[PairLayout::record(std::max(i, j), std::min(i, j))];
  const Range part{starts[needed.begin], starts[needed.end]};
  file_.read(vector_, record + part.begin, std::span(record_).subspan(part.begin, part.size()));
  return {layout_, i, j, record_.data()};
}

}  // namespace torcc
