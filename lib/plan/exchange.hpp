#pragma once

#include "plan/routes.hpp"

namespace torcc {

/// Counts the parcels between each pair of ranks, and says whether the cost model prefers an exchange. That is so where
/// parcels are short and many. It takes place in the product's workspace, once that is free.
class ExchangeChoice {
 public:
  explicit ExchangeChoice(const ProductPlan& plan);

  void count(int sender, const std::vector<Consignment>& consignments);
  [[nodiscard]] std::optional<ResultExchange> result() const;

 private:
  /// Whole numbers, as ranks count the senders in different orders and must come to the same choice.
  struct Pulled {
    Size parcels = 0, hop_bytes = 0;
  };

  const ProductPlan& plan_;
  const Placement* placement_ = nullptr;  ///< Null if an exchange is out of the question.
  std::vector<Pulled> by_receiver_;
  Size block_ = 0;
};

}  // namespace torcc
