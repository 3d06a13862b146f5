#pragma once

#include "device/device.hpp"

namespace torcc {

/// Moves data between ordinary host memory and a device, through pinned buffers, and keeps the streams in step: work
/// sees every upload that was asked for before it. The device is idle when a channel is made, and when it is gone.
class Channel {
 public:
  explicit Channel(Device& device);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  [[nodiscard]] Device& device() const { return device_; }
  /// Both ways, tables left out.
  [[nodiscard]] double copied_bytes() const { return copied_bytes_; }

  /// `from` is free again at once. The copy overlaps with all work after `unused_after`.
  void upload(const std::byte* from, std::byte* to, Size bytes, Ticket unused_after);
  /// Waits for the copy, which overlaps with all work after `ready_at`.
  void download(const std::byte* from, std::byte* to, Size bytes, Ticket ready_at);

  /// Puts a kernel's table on the device, in step with the work. It lasts until two more have been asked for.
  template <class Entry>
  const Entry* table(std::span<const Entry> entries) {
    return reinterpret_cast<const Entry*>(table_of(std::as_bytes(entries)));
  }
  /// Room for a kernel's results, which counts as a table.
  double* scratch(Size count);
  [[nodiscard]] Size largest_table() const { return tables_.segment_bytes(); }

  void launch(const kernels::Kernel& kernel, Size threads);
  void gemm(const Gemm& product);
  /// The point after all work so far.
  Ticket mark() { return device_.mark(Stream::compute); }
  /// Waits for all work.
  void finish();

  /// See draw_uniform.
  void draw(std::uint64_t seed, std::uint64_t first_counter, std::span<double> numbers);

 private:
  /// Pinned memory, handed out in a circle. A segment is used again once its stream has passed the copies from it.
  class Ring {
   public:
    Ring(Device& device, Stream stream, std::span<std::byte> memory)
        : device_(device), stream_(stream), memory_(memory) {}
    [[nodiscard]] Size segment_bytes() const { return std::ssize(memory_) / std::ssize(left_at_); }
    /// The copy must be queued before the next call.
    std::byte* take(Size bytes);

   private:
    Device& device_;
    Stream stream_;
    std::span<std::byte> memory_;
    std::array<Ticket, 4> left_at_{};
    Size segment_ = 0, used_ = 0;
  };

  std::byte* table_of(std::span<const std::byte> bytes);
  /// The place on the device that belongs to one in the ring of tables.
  [[nodiscard]] std::byte* twin(const std::byte* pinned) const;
  void await_uploads();

  Device& device_;
  Ring tables_, data_;
  bool has_new_uploads_ = false;
  double copied_bytes_ = 0;
};

}  // namespace torcc
