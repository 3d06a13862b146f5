#include "device/channel.hpp"

#include <cstring>
#include <exception>
#include <utility>

#include "core/error.hpp"

namespace torcc {
namespace {

/// One thread copies at a fraction of the bus's speed.
void copy_on_threads(const std::byte* from, std::byte* to, Size bytes) {
  constexpr Size part = Size{256} << 10;
#pragma omp parallel for if (bytes > part)
  for (Size begin = 0; begin < bytes; begin += part)
    std::memcpy(to + begin, from + begin, std::min(part, bytes - begin));
}

}  // namespace

std::byte* Channel::Ring::take(Size bytes) {
  TORCC_ASSERT(bytes <= segment_bytes());
  if (used_ + bytes > segment_bytes()) {
    left_at_[segment_] = device_.mark(stream_);
    segment_ = (segment_ + 1) % std::ssize(left_at_);
    used_ = 0;
    device_.wait(stream_, left_at_[segment_]);
  }
  std::byte* place = memory_.data() + segment_ * segment_bytes() + used_;
  used_ += round_up(bytes, device_alignment);
  return place;
}

Channel::Channel(Device& device)
    : device_(device),
      tables_(device, Stream::compute, device.pinned().first(device.tables().size())),
      data_(device, Stream::copy, device.pinned().last(device.tables().size())) {}

Channel::~Channel() {
  try {
    finish();
  } catch (const std::exception&) {  // A device that has failed says so again to whoever uses it next.
  }
}

void Channel::upload(const std::byte* from, std::byte* to, Size bytes, Ticket unused_after) {
  device_.hold(Stream::copy, unused_after);
  in_pieces(bytes, data_.segment_bytes(), [&](Range part) {
    std::byte* pinned = data_.take(part.size());
    copy_on_threads(from + part.begin, pinned, part.size());
    device_.upload(Stream::copy, pinned, to + part.begin, part.size());
  });
  has_new_uploads_ = true;
  copied_bytes_ += static_cast<double>(bytes);
}

void Channel::download(const std::byte* from, std::byte* to, Size bytes, Ticket ready_at) {
  struct Arrival {
    const std::byte* pinned = nullptr;
    Range part;
    Ticket ticket = 0;
  } last;
  const auto take_last = [&] {
    device_.wait(Stream::copy, last.ticket);
    copy_on_threads(last.pinned, to + last.part.begin, last.part.size());
  };
  device_.hold(Stream::copy, ready_at);
  // Each part crosses the bus while the one before is copied out of the pinned buffer.
  in_pieces(bytes, data_.segment_bytes() / 4, [&](Range part) {
    std::byte* pinned = data_.take(part.size());
    device_.download(Stream::copy, from + part.begin, pinned, part.size());
    const Arrival next{pinned, part, device_.mark(Stream::copy)};
    take_last();
    last = next;
  });
  take_last();
  copied_bytes_ += static_cast<double>(bytes);
}

std::byte* Channel::twin(const std::byte* pinned) const {
  return device_.tables().data() + (pinned - device_.pinned().data());
}

std::byte* Channel::table_of(std::span<const std::byte> bytes) {
  std::byte* pinned = tables_.take(std::ssize(bytes));
  std::memcpy(pinned, bytes.data(), bytes.size());
  device_.upload(Stream::compute, pinned, twin(pinned), std::ssize(bytes));
  return twin(pinned);
}

double* Channel::scratch(Size count) { return reinterpret_cast<double*>(twin(tables_.take(count * real_bytes))); }

void Channel::await_uploads() {
  if (std::exchange(has_new_uploads_, false)) device_.hold(Stream::compute, device_.mark(Stream::copy));
}

void Channel::launch(const kernels::Kernel& kernel, Size threads) {
  await_uploads();
  device_.launch(kernel, threads);
}

void Channel::gemm(const Gemm& product) {
  await_uploads();
  device_.gemm(product);
}

void Channel::finish() {
  await_uploads();
  device_.wait(Stream::compute, mark());
}

void Channel::draw(std::uint64_t seed, std::uint64_t first_counter, std::span<double> numbers) {
  in_pieces(std::ssize(numbers), largest_table() / real_bytes, [&](Range part) {
    double* drawn = scratch(part.size());
    launch(kernels::Draws{seed, first_counter + part.begin, drawn}, part.size());
    download(Reals(drawn).bytes, Reals(&numbers[part.begin]).bytes, part.size() * real_bytes, mark());
  });
}

}  // namespace torcc
