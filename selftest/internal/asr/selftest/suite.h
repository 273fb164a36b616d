#pragma once

// Test cases for every kernel at awkward sizes. The tests run them on each device, as does `asr doctor
// --self-test`.

#include "asr/selftest/case.h"

namespace asr::selftest {

struct Group {
  std::string kernel;
  std::vector<Case> cases;
};

std::vector<Group> suite();

/// Checks each case against its reference, then against the `peer` context. Returns a description of the
/// first failure, or an empty string.
std::string check_group(Context& ctx, Context& peer, const Group& group);

}  // namespace asr::selftest
