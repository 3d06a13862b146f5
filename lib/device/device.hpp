#pragma once

#include <span>
#include <string>

#include "device/kernels.hpp"
#include "kernel/gemm.hpp"

namespace torcc {

/// Work on one stream runs in order. The streams overlap with each other and with the host.
enum class Stream { compute, copy };

/// A point in a stream. Later ones are greater, and 0 is before all work.
using Ticket = Size;

/// c[m, n] = alpha a[m, k] b[k, n] + beta c, with no size zero and c not transposed.
struct Gemm {
  Size m = 0, n = 0, k = 0;
  double alpha = 1;
  MatrixView a, b;
  double beta = 0;
  MatrixView c;
  /// If `batch` is above 0, there are so many products, and this is a table on the device of all their a, then all
  /// their b, then all their c.
  std::byte* const* origins = nullptr;
  int batch = 0;
};

/// A GPU, or a stand-in for one. Its calls only queue work, unless they say that they wait. One thread uses it.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Size capacity() const { return std::ssize(memory_); }

  /// All of the device's memory is allocated when it is opened: this for data, and a little for kernels' tables.
  [[nodiscard]] std::span<std::byte> memory() const { return memory_; }
  [[nodiscard]] std::span<std::byte> tables() const { return tables_; }
  /// Host memory that copies can use while the host goes on: twice the size of the tables.
  [[nodiscard]] std::span<std::byte> pinned() const { return pinned_; }

  virtual void upload(Stream stream, const std::byte* pinned, std::byte* to, Size bytes) = 0;
  virtual void download(Stream stream, const std::byte* from, std::byte* pinned, Size bytes) = 0;

  // On the compute stream.
  virtual void launch(const kernels::Kernel& kernel, Size threads) = 0;
  virtual void gemm(const Gemm& product) = 0;
  /// Says that some memory holds nothing of use.
  virtual void discard(std::span<std::byte> /*memory*/) {}

  /// The point after all work so far.
  virtual Ticket mark(Stream stream) = 0;
  /// Holds back later work on `stream` until the other stream has reached `ticket`.
  virtual void hold(Stream stream, Ticket ticket) = 0;
  /// The host waits.
  virtual void wait(Stream stream, Ticket ticket) = 0;

  /// How much of `bytes` in all goes to the tables.
  static Size table_bytes(Size bytes);

 protected:
  /// `all` is the device's, and `pinned` has twice its table_bytes.
  void describe(std::string name, std::span<std::byte> all, std::byte* pinned);

 private:
  friend class DeviceCache;
  bool has_cache_ = false;
  std::string name_;
  std::span<std::byte> memory_, tables_, pinned_;
};

constexpr Stream other(Stream stream) { return stream == Stream::compute ? Stream::copy : Stream::compute; }

/// Allocations on a device start at multiples of this, as cuBLAS likes.
inline constexpr Size device_alignment = 256;

}  // namespace torcc
