#pragma once

// Every kernel's cases at awkward sizes: what the tests run on each device, and `asr doctor --self-test` too.

#include "asr/selftest/case.h"

namespace asr::cases {

struct Group {
  std::string kernel;
  std::vector<Case> cases;
};

std::vector<Group> suite();

/// Checks each case against its reference, then against `peer`. Returns the first fault, or nothing.
std::string check_group(Context& ctx, Context& peer, const Group& group);

}  // namespace asr::cases
