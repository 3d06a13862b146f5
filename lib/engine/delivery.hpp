#pragma once

#include <set>

#include "engine/context.hpp"
#include "engine/panel.hpp"
#include "plan/routes.hpp"
#include "store/update.hpp"

namespace torcc {

/// Adds pieces of a product to this rank's blocks of the result, always in the same order.
class Delivery {
 public:
  Delivery(const Context& context, const Line& line, const ProductForm& form)
      : context_(context), form_(form), result_(*line.written()), accumulates_(line.accumulates) {}

  /// May come before `send`, while the product is still being made, to read ahead the blocks that it adds to.
  void expect(const Sector& sector, const Panel& product);
  /// Unpacks what is this rank's of a finished task, and leaves its parcels in the outbox.
  void send(const Sector& sector, const Panel& product, std::span<const Parcel> parcels);
  void receive(std::span<const Parcel> parcels, Fetcher& fetcher);
  /// The same for parcels that have already come; `place` is asked for each in turn.
  void take(std::span<const Parcel> parcels, const std::function<Reals(const Parcel&)>& place);
  /// Zeroes the blocks that an assignment has not reached.
  void finish();

 private:
  /// What one part of a piece gives to a block.
  struct Addend {
    Panel product;
    int part = 0;
    Size row = 0, column = 0;
    const MatrixTerm* term = nullptr;
  };
  void add_piece(const Panel& product, Size row, Size column);
  void add_parcel(const Parcel& parcel, Reals data);
  void begin_update();
  void flush();

  const Context& context_;
  const ProductForm& form_;
  Term result_;
  bool accumulates_;
  std::set<Block> written_;
  std::map<Block, std::vector<Addend>> pending_;
  std::optional<Update> update_;  ///< Of the pending blocks.
};

/// Appends the moves that add one part of a piece to a term's block at `to`, or that set a fresh block.
void unpack_piece(const Panel& product, int part, Size row, Size column, const MatrixTerm& term, Reals to,
                  bool is_fresh, MoveList& moves);

}  // namespace torcc
