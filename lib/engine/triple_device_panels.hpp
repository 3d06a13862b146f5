#pragma once

#include "device/arithmetic.hpp"
#include "engine/triple_boxes.hpp"

namespace torcc::triple {

/// A panel as a device multiplies it: for each sector [slow outer letter][row][fast outer letter][depth].
class PanelLayout {
 public:
  /// The fast letter is that of the lanes; for scalars, that of the order in which they are assembled.
  PanelLayout(const Form& form, const PanelName& name);

  /// Its order tells the fast letter.
  [[nodiscard]] const PanelName& name() const { return name_; }
  [[nodiscard]] const Rows& rows() const { return *rows_; }
  [[nodiscard]] int fast() const { return name_.order; }
  [[nodiscard]] Size extent(int letter) const { return extents_[letter]; }
  [[nodiscard]] Size elements() const { return offsets_.back(); }

  [[nodiscard]] Size offset(std::size_t sector) const { return offsets_[sector]; }
  [[nodiscard]] Size depth(std::size_t sector) const { return operand_->sectors[sector].depth; }
  /// From one line, which runs over the depth, to the next.
  [[nodiscard]] Size stride(std::size_t sector) const;
  [[nodiscard]] Size lines(std::size_t sector) const {
    return rows_->sectors[sector].count() * extents_[0] * extents_[1];
  }
  /// The lines from one value of an outer letter, or one row, to the next.
  [[nodiscard]] Size lines_per_value(std::size_t sector, int letter) const;
  [[nodiscard]] Size lines_per_row() const { return extents_[fast()]; }

 private:
  PanelName name_;
  const Operand* operand_;
  const Rows* rows_;
  std::array<Size, 2> extents_;
  bool is_padded_;
  std::vector<Size> offsets_{0};
};

/// Assembles panels on a device, and keeps them and their factors there while there is room.
class DevicePanels {
 public:
  DevicePanels(Engine& engine, const Form& form, const Buffers& buffers, DeviceCache& cache);

  /// Valid while the lease lasts.
  Reals fetch(const PanelLayout& panel, DeviceCache::Lease& lease);
  /// Copies a panel to other memory of the device.
  void copy(const PanelLayout& panel, Reals to);
  /// Gives up the panels that were copied from another order, which is cheap.
  void drop_copies() { copies_.clear(); }

  [[nodiscard]] double flops() const { return flops_; }

 private:
  using Piece = DeviceCache::Piece;
  /// Its place, and whether that is new.
  std::pair<Reals, bool> hold(Piece& piece, DeviceCache::Lease& lease, const std::byte* contents = nullptr) const;
  void assemble(const PanelLayout& panel, Reals to);
  void multiply_out(const Term& term, Binding binding, MatrixView product, Size rows);
  Reals factor(const Term& term, const Binding& binding, DeviceCache::Lease& lease);
  Reals read(const Term& term, const Binding& binding);

  Engine& engine_;
  const Form& form_;
  Precision precision_;
  DeviceCache& cache_;
  DeviceArithmetic arithmetic_{cache_};
  std::vector<double> read_;
  std::vector<float> rounded_;
  std::map<PanelName, Piece> panels_, copies_;
  std::map<std::pair<Tensor, Box>, Piece> factors_;
  double flops_ = 0;
};

}  // namespace torcc::triple
