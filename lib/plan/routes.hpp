#pragma once

#include "plan/distribution.hpp"
#include "plan/product_plan.hpp"

namespace torcc {

/// A piece of a product in an outbox.
struct Parcel {
  int rank = 0, sector = 0;
  Size row = 0, column = 0;
  Size offset = 0;  ///< Elements into that rank's outbox.
};

/// A parcel, the number of the task that makes it, and the ranks that take it from the outbox.
struct Consignment {
  Parcel parcel;
  std::size_t task = 0;
  std::vector<int> receivers;
};

/// How a product's result is redistributed by one all-to-all of the whole grid, in place of a get for each parcel.
struct ResultExchange {
  Dimensions team = 0;
  Size block = 0;  ///< The elements that each rank sends to each other, padding included.
};

/// The pieces of a product that go through outboxes, as far as they concern one rank.
struct Routes {
  std::vector<std::vector<Parcel>> outgoing;  ///< By task.
  std::vector<std::vector<Parcel>> incoming;  ///< By round, in the order in which they are added.
  bool any = false;                           ///< On any rank.
  std::optional<ResultExchange> exchange;
  std::vector<Consignment> sent;  ///< Only for an exchange.

  Routes(const ProductPlan& plan, const Distribution& result, int rank, int ranks);
};

/// The order in which a rank takes the others' parcels. On a torus each has its own, or all would ask the same few.
std::vector<int> senders_in_turn(const ProductPlan& plan, int rank, int ranks);

std::vector<Consignment> consignments(const ProductPlan& plan, const Distribution& result, int sender);

inline Size parcel_size(const Sector& sector, Size row, Size column) {
  return sector.result_size({single(row), single(column)});
}

/// Calls `visit` with each needed piece of a brick.
template <class Visit>
void for_each_piece(const Sector& sector, Range rows, Range columns, const Visit& visit) {
  for (Size row = rows.begin; row < rows.end; ++row) {
    for (Size column = columns.begin; column < columns.end; ++column) {
      if (sector.needed(row, column)) visit(row, column);
    }
  }
}

}  // namespace torcc
