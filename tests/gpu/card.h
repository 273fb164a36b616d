#pragma once

#include <utility>

#include "simulated_gpu/card.h"

namespace asr::test {

/// Replaces this process's simulated GPU with another until the end of the scope.
class FittedCard {
 public:
  explicit FittedCard(const sim::Card& card) : earlier_(std::exchange(sim::card(), card)) {}
  FittedCard(const FittedCard&) = delete;
  FittedCard& operator=(const FittedCard&) = delete;
  ~FittedCard() { sim::card() = earlier_; }

 private:
  sim::Card earlier_;
};

}  // namespace asr::test
