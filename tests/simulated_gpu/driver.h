#pragma once

// The driver's state for the process, which the runtime's calls change as a side effect.

#include <set>

namespace asr::sim {

struct Driver {
  bool loaded = false;           ///< Any call of the runtime loads it. So does loading the real cuBLAS.
  bool initialized = false;      ///< By cuInit, which any call of the runtime makes.
  bool illegal_address = false;  ///< A sticky error: it lasts until the process ends.
  std::set<int> opened_cards;    ///< Those with a primary context, which takes memory on a real card.
};

/// Guarded by `Exclusive`.
Driver& driver();

void initialize_driver();
/// Creates the card's primary context if need be, and makes it current on the calling thread.
void bind_card(int card);

}  // namespace asr::sim
