#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "comm/world.hpp"

/// The part of HDF5 that torcc uses. A failure is an Error that names the file and the object: bad input when
/// reading, Status::failed when writing. It is thrown only on the rank that met it. In a file that a World opened,
/// whatever creates, sets or closes is collective; reads and writes of datasets never are.
namespace torcc::hdf5 {

using Extents = std::vector<Size>;

enum class Element { fp64, fp32, int32, int64, uint64 };

/// Numbers in memory, of any of those types.
struct Numbers {
  void* data;
  Size count;
  Element element;

  template <class Sequence>
  Numbers(const Sequence& values)  // NOLINT(*-explicit-*)
      : data(const_cast<void*>(static_cast<const void*>(std::data(values)))),
        count(std::ssize(values)),
        element(element_of(std::data(values))) {}

 private:
  static Element element_of(const double* /*unused*/) { return Element::fp64; }
  static Element element_of(const float* /*unused*/) { return Element::fp32; }
  static Element element_of(const std::int32_t* /*unused*/) { return Element::int32; }
  static Element element_of(const std::int64_t* /*unused*/) { return Element::int64; }
  static Element element_of(const std::uint64_t* /*unused*/) { return Element::uint64; }
};

/// Owns an HDF5 identifier of any kind.
class Handle {
 public:
  Handle() = default;
  explicit Handle(std::int64_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator std::int64_t() const { return id_; }  // NOLINT(*-explicit-*)
  std::int64_t release() { return std::exchange(id_, -1); }

 private:
  std::int64_t id_ = -1;
};

/// A group or a dataset, with its attributes.
class Object {
 public:
  Object() = default;
  Object(Handle id, std::string file, std::string name)
      : id_(std::move(id)), file_(std::move(file)), name_(std::move(name)) {}

  /// "FILE: /NAME", to begin a message.
  [[nodiscard]] std::string where() const { return name_.empty() ? file_ : file_ + ": " + name_; }

  [[nodiscard]] bool has_attribute(const std::string& name) const;
  [[nodiscard]] std::string text_attribute(const std::string& name) const;
  [[nodiscard]] double real_attribute(const std::string& name) const;
  [[nodiscard]] Size integer_attribute(const std::string& name) const;
  /// These make the attribute, or replace it.
  void set_text(const std::string& name, const std::string& value) const;
  void set_real(const std::string& name, double value) const;
  void set_integer(const std::string& name, Size value) const;

 protected:
  Handle id_;
  std::string file_, name_;

 private:
  [[nodiscard]] Handle single_attribute(const std::string& name) const;
  void read_number(const std::string& name, Element element, void* value) const;
  void set_attribute(const std::string& name, std::int64_t type, const void* value) const;
};

/// Numbers are converted between the file's type and memory's. No call moves more than call_limit() bytes.
class Dataset : public Object {
 public:
  using Object::Object;

  [[nodiscard]] Extents shape() const;
  /// Whether the file has storage for every element. Elements that were never written would read as zeros.
  [[nodiscard]] bool is_complete() const;
  /// The memory that it may keep for decompressed chunks.
  [[nodiscard]] Size cache_bytes() const;

  /// The box of `count` elements from `offset`, row-major in memory.
  void read(const Extents& offset, const Extents& count, Numbers values) const;
  void write(const Extents& offset, const Extents& count, Numbers values) const;
  /// The whole dataset.
  void read(Numbers values) const { read(Extents(shape().size()), shape(), values); }
  void write(Numbers values) const { write(Extents(shape().size()), shape(), values); }
  [[nodiscard]] std::vector<std::string> read_texts() const;
};

class Group : public Object {
 public:
  using Object::Object;

  /// Names may be paths, as "alpha/fock".
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] Group group(const std::string& name) const;
  [[nodiscard]] Dataset dataset(const std::string& name) const;

  /// Both make the missing groups of a path. A dataset is contiguous, and is not filled.
  [[nodiscard]] Group create_group(const std::string& name) const;
  [[nodiscard]] Dataset create_dataset(const std::string& name, const Extents& shape, Element element) const;
  /// Creates a dataset and writes all of it.
  void store(const std::string& name, const Extents& shape, Numbers values) const {
    create_dataset(name, shape, values.element).write(values);
  }
};

enum class Access { read, update, create };

/// Takes no file lock, which many cluster file systems refuse.
class File : public Group {
 public:
  File() = default;
  /// On this rank alone. Any number of ranks may read one file so.
  explicit File(const std::filesystem::path& path, Access access = Access::read);
  /// Collective, through MPI-IO.
  File(const World& world, const std::filesystem::path& path, Access access);

  /// Unlike the destructor, it reports a failure. Destroy the file's groups and datasets first.
  void close();

 private:
  File(const std::filesystem::path& path, Access access, const World* world);
};

/// Whether the file begins as HDF5 files do.
bool has_signature(const std::filesystem::path& path);

}  // namespace torcc::hdf5
