#pragma once

// The CUDA driver's per-process state, which runtime calls change as a side effect.

#include <set>

namespace asr::sim {

struct Driver {
  bool loaded = false;           ///< Any runtime call loads the driver, as does loading the real cuBLAS.
  bool initialized = false;      ///< Set by cuInit, which every runtime call makes.
  bool illegal_address = false;  ///< A sticky error: it lasts until the process ends.
  std::set<int> opened_cards;    ///< The GPUs with a primary context, which takes memory on real hardware.
};

/// The process's driver state. Hold an `Exclusive` lock while using it.
Driver& driver();

void initialize_driver();
/// Creates the card's primary context if need be, and makes it current on the calling thread.
void bind_card(int card);

}  // namespace asr::sim
