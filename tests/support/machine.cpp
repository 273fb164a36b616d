#include "support/machine.h"

#include <hwy/targets.h>

#include "support/catch.h"

namespace asr::test {
namespace {

class HeldTarget {
 public:
  explicit HeldTarget(std::int64_t target) { hwy::SetSupportedTargetsForTest(target); }
  HeldTarget(const HeldTarget&) = delete;
  HeldTarget& operator=(const HeldTarget&) = delete;
  ~HeldTarget() { hwy::SetSupportedTargetsForTest(0); }
};

}  // namespace

Device tested_device(int /*rank*/) { return Device::cpu(); }

std::shared_ptr<void> provide_devices() { return {}; }

std::shared_ptr<void> allow_tiny_memory_limits() { return {}; }

void for_each_variant(const std::function<void()>& body) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  REQUIRE(!targets.empty());
  for (const std::int64_t target : targets) {
    const HeldTarget held(target);
    INFO("instruction set " << hwy::TargetName(target));
    body();
  }
}

}  // namespace asr::test
