#pragma once

#include <list>
#include <map>
#include <set>
#include <vector>

#include "device/channel.hpp"

namespace torcc {

/// Shares out a device's memory. When it is full, the pieces least recently used give way.
class DeviceCache {
 public:
  /// Something that may have a place on the device. It must stay where it is, and go before the cache does.
  class Piece {
   public:
    /// `home` is where the host keeps the same bytes, if it does.
    explicit Piece(Size bytes, std::byte* home = nullptr) : bytes_(bytes), home_(home) {}
    Piece(const Piece&) = delete;
    Piece& operator=(const Piece&) = delete;
    /// What the device has written to it is lost.
    ~Piece();

    [[nodiscard]] Size bytes() const { return bytes_; }
    [[nodiscard]] std::byte* home() const { return home_; }
    /// Null if it has no place.
    [[nodiscard]] std::byte* data() const { return data_; }
    /// Work is about to change it, so that it must go home before it gives way.
    void mark_dirty() { is_dirty_ = true; }
    /// Brings its home up to date. It must not be leased.
    void write_back();

   private:
    friend DeviceCache;
    Size bytes_;
    std::byte* home_;
    DeviceCache* cache_ = nullptr;
    std::byte* data_ = nullptr;
    bool is_dirty_ = false;
    int leases_ = 0;
    Ticket last_use_ = 0;
    std::list<Piece*>::iterator turn_;
  };

  /// Keeps pieces in place for the work that is queued while it lasts.
  class Lease {
   public:
    explicit Lease(DeviceCache& cache) : cache_(cache) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { end(); }

    /// False if there is no room. A piece that had no place gets the bytes at `contents`, unless that is null.
    [[nodiscard]] bool add(Piece& piece, const std::byte* contents);
    void end() noexcept;

   private:
    DeviceCache& cache_;
    std::vector<Piece*> pieces_;
  };

  /// A device has one cache at a time.
  explicit DeviceCache(Device& device);
  DeviceCache(const DeviceCache&) = delete;
  DeviceCache& operator=(const DeviceCache&) = delete;
  ~DeviceCache() { channel_.device().has_cache_ = false; }

  [[nodiscard]] Channel& channel() { return channel_; }
  /// Memory that is the caller's for good. Only before any piece has a place.
  std::byte* reserve(Size bytes);

 private:
  struct Gap {
    Size bytes = 0;
    Ticket last_use = 0;
  };
  using Gaps = std::map<std::byte*, Gap>;

  bool place(Piece& piece, const std::byte* contents);
  void release(Piece& piece);
  void add_gap(std::byte* start, Gap gap);
  Gap remove_gap(Gaps::iterator gap);

  Channel channel_;
  Gaps gaps_;
  std::set<std::pair<Size, std::byte*>> gaps_by_size_;
  std::list<Piece*> placed_;  ///< The least recently used first.
};

}  // namespace torcc
