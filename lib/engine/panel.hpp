#pragma once

#include "kernel/gemm.hpp"
#include "kernel/move.hpp"
#include "plan/axis.hpp"

namespace torcc {

/// Dense matrices over two sides, one for each parity, back to back: what GEMM reads and writes.
class Panel {
 public:
  Panel(Reals data, Side rows, Side columns, const std::vector<Parity>& parities, bool transposed)
      : data_(data), rows_(rows), columns_(columns), parities_(&parities), transposed_(transposed) {}

  [[nodiscard]] Reals data() const { return data_; }
  [[nodiscard]] const Side& rows() const { return rows_; }
  [[nodiscard]] const Side& columns() const { return columns_; }
  [[nodiscard]] int parts() const { return static_cast<int>(parities_->size()); }
  [[nodiscard]] Size size() const { return start_of(parts()); }
  /// The same layout in other memory.
  [[nodiscard]] Panel at(Reals data) const { return {data, rows_, columns_, *parities_, transposed_}; }
  [[nodiscard]] Panel transpose() const { return {data_, columns_, rows_, *parities_, !transposed_}; }
  /// The layout of one piece on its own.
  [[nodiscard]] Panel piece_at(Reals data, Size row, Size column) const;
  /// One parity's matrix, from a row group and a column group on.
  [[nodiscard]] MatrixView matrix(int part, Size row, Size column) const;

  /// A block, as a term sees it.
  struct BlockView {
    Reals data;
    Extents strides;
    double factor = 1;
  };
  /// A piece is one row group by one column group. These append the moves between a piece and a term's block.
  void pack(int part, Size row, Size column, const MatrixTerm& term, const BlockView& block, bool adds,
            MoveList& moves) const;
  void unpack(int part, Size row, Size column, const MatrixTerm& term, const BlockView& block, bool adds,
              MoveList& moves) const;
  /// The move into a piece from the same piece of `source`, or of zeros if that is null.
  [[nodiscard]] Move copy(int part, Size row, Size column, const Panel* source) const;
  /// The same for all parities.
  [[nodiscard]] MoveList copy(Size row, Size column, const Panel& source) const;
  /// The rows and columns of one parity's matrix.
  [[nodiscard]] std::pair<Size, Size> extents(int part) const {
    return {rows_.axis->size(rows_.groups, (*parities_)[part]),
            columns_.axis->size(columns_.groups, (*parities_)[part])};
  }
  /// Whether the piece has every element of its blocks.
  [[nodiscard]] bool is_unpacked(Size row, Size column) const;

 private:
  [[nodiscard]] Size start_of(int part) const;

  Reals data_;
  Side rows_, columns_;
  const std::vector<Parity>* parities_;
  bool transposed_;
};

}  // namespace torcc
