#include "io/checkpoint_file.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <numeric>
#include <random>
#include <sstream>

#include "io/durable.hpp"
#include "io/pair_layout.hpp"

namespace torcc::checkpoint {
namespace {

static_assert(std::endian::native == std::endian::little, "checksums are of little-endian numbers");

using hdf5::Element;

template <class Sequence>
void mix(Checksum& sum, const Sequence& values) {
  sum = XXH3_64bits_withSeed(values.data(), values.size() * sizeof(values[0]), sum);
}

Checksum header_checksum(const Contents& contents) {
  Checksum sum = format_version;
  mix(sum, contents.format);
  mix(sum, contents.fingerprint);
  for (const auto& [name, table] : contents.tables) {
    mix(sum, name);
    mix(sum, table.shape);
    mix(sum, table.values);
  }
  for (const std::string& name : contents.vectors) mix(sum, name);
  mix(sum, contents.offsets);
  return sum;
}

/// A sum over records, so that it does not depend on which rank took which.
template <class Real>
Checksum records_checksum(const std::vector<Size>& offsets, Range records, const Real* values) {
  Checksum sum = 0;
  for (Size record = records.begin; record < records.end; ++record) {
    const Size length = offsets[record + 1] - offsets[record];
    if (length > 0) sum += XXH3_64bits_withSeed(values, length * sizeof(Real), record);
    values += length;
  }
  return sum;
}

Checksum total(const World& world, Checksum mine) {
  const std::vector<Checksum> all = world.gather(std::vector{mine});
  return std::accumulate(all.begin(), all.end(), Checksum{0});
}

std::vector<std::string> words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// The root does this alone, so that the ranks have only raw data to write: a failure to write metadata in parallel
/// would leave some of them waiting inside HDF5.
void lay_out(const std::filesystem::path& path, const Contents& contents) {
  hdf5::File file(path, hdf5::Access::create);
  std::string tables, vectors;
  for (const auto& [name, table] : contents.tables) {
    file.create_dataset(name, table.shape, table.integers ? Element::int64 : Element::fp64).write(table.values);
    tables += name + ' ';
  }
  std::vector<Checksum> checksums(1 + contents.vectors.size());
  checksums[0] = header_checksum(contents);
  file.store("checksums", {std::ssize(checksums)}, checksums);
  file.store("fingerprint", {2}, contents.fingerprint);
  file.store("offsets", {std::ssize(contents.offsets)}, contents.offsets);
  for (const std::string& name : contents.vectors) {
    (void)file.create_dataset(name, {contents.offsets.back()}, vectors.empty() ? Element::fp64 : Element::fp32);
    vectors += name + ' ';
  }
  file.set_text("format", contents.format);
  file.set_integer("version", format_version);
  file.set_text("tables", tables);
  file.set_text("vectors", vectors);
  file.close();
}

/// This rank's part of each vector's checksum.
std::vector<Checksum> write_records(const hdf5::File& file, const Contents& contents,
                                    const std::function<void(const PutRecords&)>& fill) {
  std::vector<hdf5::Dataset> vectors;
  vectors.reserve(contents.vectors.size());
  for (const std::string& name : contents.vectors) vectors.push_back(file.dataset(name));
  std::vector<Checksum> sums(vectors.size());
  std::vector<float> rounded;
  fill([&](int vector, Range records, std::span<const double> values) {
    const Size begin = contents.offsets[records.begin], length = contents.offsets[records.end] - begin;
    const auto put = [&](const auto& stored) {
      vectors[vector].write({begin}, {length}, stored);
      sums[vector] += records_checksum(contents.offsets, records, stored.data());
    };
    if (vector == 0) return put(values);
    rounded.assign(values.begin(), values.end());
    put(rounded);
  });
  return sums;
}

std::vector<Checksum> write_vectors(const World& world, const std::filesystem::path& path, const Contents& contents,
                                    const std::function<void(const PutRecords&)>& fill) {
  hdf5::File file;
  world.agree([&] { file = hdf5::File(world, path, hdf5::Access::update); });
  std::vector<Checksum> sums;
  world.agree([&] { sums = write_records(file, contents, fill); });
  for (Checksum& sum : sums) sum = total(world, sum);
  world.agree([&] {
    if (world.is_root()) file.dataset("checksums").write({1}, {std::ssize(sums)}, sums);
  });
  world.agree([&] { file.close(); });
  return sums;
}

template <class Real>
Checksum stored_checksum(const hdf5::Dataset& vector, const std::vector<Size>& offsets, Range records) {
  constexpr Size run_length = Size{1} << 17;
  Checksum sum = 0;
  std::vector<Real> values;
  for (Range run{records.begin, records.begin}; run.end < records.end; run.begin = run.end) {
    while (run.end < records.end && offsets[run.end] - offsets[run.begin] < run_length) ++run.end;
    values.resize(offsets[run.end] - offsets[run.begin]);
    vector.read({offsets[run.begin]}, {std::ssize(values)}, values);
    sum += records_checksum(offsets, run, values.data());
  }
  return sum;
}

}  // namespace

std::filesystem::path temporary_path(const std::filesystem::path& path) {
  return fmt::format("{}.{:08x}.partial", path.string(), std::random_device()());
}

void remove_temporaries(const std::filesystem::path& path) {
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::absolute(path).parent_path(), ignored)) {
    const std::filesystem::path& file = entry.path();
    if (file.extension() == ".partial" && file.stem().stem() == path.filename()) std::filesystem::remove(file, ignored);
  }
}

std::vector<Checksum> write(const World& world, const std::filesystem::path& path, const Contents& contents,
                            const std::function<void(const PutRecords&)>& fill,
                            const std::function<void()>& before_rename) {
  std::string name = temporary_path(path);
  world.broadcast(name);
  const std::filesystem::path temporary = name;
  try {
    world.agree([&] {
      if (world.is_root()) lay_out(temporary, contents);
    });
    std::vector<Checksum> sums;
    if (!contents.vectors.empty()) sums = write_vectors(world, temporary, contents, fill);
    world.agree([&] {
      const bool leads_node = world.place_on_node(world.rank()) == 0;
      if (world.is_root() || (leads_node && !sums.empty())) sync_file(temporary);
    });
    world.agree([&] {
      if (!world.is_root()) return;
      before_rename();
      rename_durably(temporary, path);
    });
    return sums;
  } catch (const Error&) {
    std::error_code ignored;
    if (world.is_root()) std::filesystem::remove(temporary, ignored);
    throw;
  }
}

std::optional<Label> read_label(const World& world, const std::filesystem::path& path) {
  Label label;
  if (world.is_root()) {
    try {
      const hdf5::File file(path);
      label = {file.text_attribute("format"), file.integer_attribute("version")};
    } catch (const Error&) {
      label = {};
    }
  }
  world.broadcast(label.format);
  world.broadcast_value(label.version);
  return label.format.empty() ? std::nullopt : std::optional(label);
}

Reader::Reader(const World& world, const std::filesystem::path& path) : world_(world), path_(path) {
  world.agree([&] {
    if (world.is_root()) read_header();
  });
  share_header();
  world.agree([&] {
    if (contents_.vectors.empty()) return;
    file_ = hdf5::File(path);
    for (const std::string& name : contents_.vectors) {
      vectors_.push_back(file_.dataset(name));
      if (vectors_.back().shape() == hdf5::Extents{contents_.offsets.back()}) continue;
      fail(Status::bad_input, "{} is damaged: /{} has the wrong length", path.string(), name);
    }
  });
}

void Reader::read_header() {
  const hdf5::File file(path_);
  const auto file_bytes = static_cast<Size>(std::filesystem::file_size(path_));
  const auto read_whole = [&](const std::string& name, auto& values) {
    const hdf5::Dataset dataset = file.dataset(name);
    hdf5::Extents shape = dataset.shape();
    const Size count = std::accumulate(shape.begin(), shape.end(), Size{1}, checked_product);
    if (count > file_bytes) fail(Status::bad_input, "{} is damaged: /{} is too large", path_.string(), name);
    values.resize(count);
    dataset.read(values);
    return shape;
  };
  contents_.format = file.text_attribute("format");
  contents_.vectors = words(file.text_attribute("vectors"));
  for (const std::string& name : words(file.text_attribute("tables"))) {
    Table& table = contents_.tables[name];
    table.shape = read_whole(name, table.values);
  }
  std::vector<std::uint64_t> fingerprint;
  read_whole("fingerprint", fingerprint);
  read_whole("offsets", contents_.offsets);
  read_whole("checksums", checksums_);
  std::copy_n(fingerprint.begin(), std::min(fingerprint.size(), std::size_t{2}), contents_.fingerprint.begin());
  if (checksums_.size() != 1 + contents_.vectors.size() || checksums_[0] != header_checksum(contents_)) {
    fail(Status::bad_input, "{} is damaged: its tables do not match their checksum", path_.string());
  }
}

void Reader::share_header() {
  std::vector<std::pair<std::string, Table>> tables(std::make_move_iterator(contents_.tables.begin()),
                                                    std::make_move_iterator(contents_.tables.end()));
  std::array counts{tables.size(), contents_.vectors.size()};
  world_.broadcast_value(counts);
  tables.resize(counts[0]);
  contents_.vectors.resize(counts[1]);
  for (auto& [name, table] : tables) {
    world_.broadcast(name);
    world_.broadcast(table.shape);
    world_.broadcast(table.values);
    contents_.tables[name] = std::move(table);
  }
  for (std::string& name : contents_.vectors) world_.broadcast(name);
  world_.broadcast(contents_.format);
  world_.broadcast_value(contents_.fingerprint);
  world_.broadcast(contents_.offsets);
  world_.broadcast(checksums_);
}

void Reader::verify(int vector) const {
  const Range mine = share_of_records(contents_.offsets, world_.size(), world_.rank());
  Checksum sum = 0;
  world_.agree([&] {
    sum = (vector == 0 ? stored_checksum<double> : stored_checksum<float>)(vectors_[vector], contents_.offsets, mine);
  });
  if (total(world_, sum) == checksum(vector)) return;
  fail(Status::bad_input, "{} is damaged: /{} does not match its checksum", path_.string(), contents_.vectors[vector]);
}

void Reader::read(int vector, Size offset, std::span<double> values) const {
  if (vector == 0) return vectors_[vector].read({offset}, {std::ssize(values)}, values);
  std::vector<float> stored(values.size());  // HDF5's own conversion is several times slower.
  vectors_[vector].read({offset}, {std::ssize(values)}, stored);
  std::ranges::copy(stored, values.begin());
}

}  // namespace torcc::checkpoint
