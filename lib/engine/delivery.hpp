#pragma once

#include <set>

#include "engine/context.hpp"
#include "engine/panel.hpp"
#include "plan/routes.hpp"

namespace torcc {

/// Adds pieces of a product to this rank's blocks of the result, always in the same order.
class Delivery {
 public:
  Delivery(const Context& context, const Line& line, const ProductForm& form)
      : context_(context), form_(form), result_(*line.written()), accumulates_(line.accumulates) {}

  /// Unpacks what is this rank's of a finished task, and leaves its parcels in the outbox.
  void send(const Sector& sector, const Panel& product, std::span<const Routes::Parcel> parcels);
  void receive(std::span<const Routes::Parcel> parcels, Fetcher& fetcher);
  /// Zeroes the blocks that an assignment has not reached.
  void finish();

 private:
  void add_piece(const Panel& product, Size row, Size column);
  void flush();

  const Context& context_;
  const ProductForm& form_;
  Term result_;
  bool accumulates_;
  std::set<Block> written_;
  std::map<Block, MoveList> pending_;
};

/// Whether a block is within the index ranges of a term.
bool covers(const Term& term, const Block& block);

}  // namespace torcc
