#include "support/machine.h"

#include "gpu/card.h"
#include "support/catch.h"

namespace asr::test {

Device tested_device() { return Device::cuda(); }

void for_each_variant(const std::function<void()>& body) {
  for (const long reverse : {0, 1}) {
    const FittedCard card({.reverse = reverse});
    CAPTURE(reverse);
    body();
  }
}

}  // namespace asr::test
