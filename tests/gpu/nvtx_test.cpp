// Tests the NVTX ranges that a profiler such as Nsight Systems receives.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "asr/core/profile.h"
#include "asr/layers/pointwise.h"
#include "support/catch.h"

namespace asr::test {
namespace {

std::string received_ranges;

int push_range(const char* name) {
  received_ranges.append(name).append("(");
  return 0;
}

int pop_range() {
  received_ranges += ")";
  return 0;
}

int attach_as_tool(NvtxGetExportTableFunc_t export_table) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push_range);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop_range);
  return 1;
}

}  // namespace

TEST_CASE("Profiling on a GPU emits an NVTX range for each step and kernel", "[profile]") {
  Context ctx(Device::cuda());
  const std::vector<float> values(8);
  const Sequence x = Sequence::from_host(ctx, {&values, 1}, 4);
  const auto step = [&] {
    const Profile::Step profiled(ctx);
    glu(ctx, relu(ctx, x));
  };
  received_ranges.clear();
  step();
  CHECK(received_ranges.empty());
  const Profile profile(ctx);
  step();
  CHECK(received_ranges == "step(PointwiseForward()GluForward())");
}

}  // namespace asr::test

// NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage): NVTX looks for this
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = asr::test::attach_as_tool;
