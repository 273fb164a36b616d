#include "support/machine.h"

#include <cstdlib>

#include "gpu/card.h"
#include "support/catch.h"
#include "support/process.h"

namespace asr::test {

Device tested_device(int rank) { return Device::cuda(rank); }

std::shared_ptr<void> provide_devices() {
  struct FourCards {
    FittedCard here{{.count = 4}};
    Variable in_programs{"ASR_SIMULATED_GPU", "count=4"};
    Variable visible{"CUDA_VISIBLE_DEVICES", "0,1,2,3"};
  };
  return std::make_shared<FourCards>();
}

std::shared_ptr<void> allow_tiny_memory_limits() {
  struct LeanCard {
    LeanCard(const sim::Card& card, const std::string& settings)
        : here(card), in_programs("ASR_SIMULATED_GPU", settings) {}

    FittedCard here;
    Variable in_programs;
  };
  sim::Card card = sim::card();
  card.lstm_fixed_mib = 0;
  const char* settings = std::getenv("ASR_SIMULATED_GPU");
  return std::make_shared<LeanCard>(card,
                                    std::string(settings != nullptr ? settings : "") + " lstm_fixed_mib=0");
}

void for_each_variant(const std::function<void()>& body) {
  for (const long reverse : {0, 1}) {
    const FittedCard card({.reverse = reverse});
    CAPTURE(reverse);
    body();
#ifdef __SANITIZE_ADDRESS__
    break;  // one thread order is enough, since both touch the same memory
#endif
  }
}

}  // namespace asr::test
