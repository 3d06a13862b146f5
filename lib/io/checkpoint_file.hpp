#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "io/hdf5.hpp"

/// The container of checkpoints: small tables that every rank holds whole, and long vectors that ranks write and read
/// in records, all under checksums. docs/checkpoint.md defines it.
namespace torcc::checkpoint {

inline constexpr Size format_version = 1;

using Checksum = std::uint64_t;

struct Table {
  hdf5::Extents shape;
  std::vector<double> values;
  bool integers = false;  ///< Its type in the file.
};

using Tables = std::map<std::string, Table>;

struct Contents {
  std::string format;
  std::array<std::uint64_t, 2> fingerprint{};
  Tables tables;
  /// The first is stored in double precision, and the others in single.
  std::vector<std::string> vectors;
  /// Where each record of a vector begins, and then the vector's length. Empty if there are no vectors.
  std::vector<Size> offsets;
};

/// Takes the values of consecutive records of a vector.
using PutRecords = std::function<void(int vector, Range records, std::span<const double> values)>;

/// Collective. Writes a temporary file beside `path`, makes it durable, calls `before_rename` on the root and renames
/// it. `fill` must not communicate, and over all ranks must put each record that is not empty once. A failure leaves
/// `path` as it was. Returns the vectors' checksums.
std::vector<Checksum> write(const World& world, const std::filesystem::path& path, const Contents& contents,
                            const std::function<void(const PutRecords&)>& fill,
                            const std::function<void()>& before_rename);
/// A new name at each call: another NFS client may still resolve a used one to the file that it was renamed to.
std::filesystem::path temporary_path(const std::filesystem::path& path);
/// Those that killed jobs have left.
void remove_temporaries(const std::filesystem::path& path);

/// What a file says that it is.
struct Label {
  std::string format;
  Size version = 0;
};
/// Collective. Nothing for a file that HDF5 cannot open or that has no label.
std::optional<Label> read_label(const World& world, const std::filesystem::path& path);

/// A file of this format version. Damage is bad input.
class Reader {
 public:
  /// Collective. Reads and verifies all but the vectors.
  Reader(const World& world, const std::filesystem::path& path);

  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] Checksum checksum(int vector) const { return checksums_.at(vector + 1); }
  /// Collective.
  void verify(int vector) const;
  /// Not collective.
  void read(int vector, Size offset, std::span<double> values) const;

 private:
  void read_header();
  void share_header();

  World world_;
  std::filesystem::path path_;
  hdf5::File file_;
  Contents contents_;
  std::vector<Checksum> checksums_;  ///< The header's, then each vector's.
  std::vector<hdf5::Dataset> vectors_;
};

}  // namespace torcc::checkpoint
