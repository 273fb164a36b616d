#include <fmt/core.h>

#include "asr/core/error.h"
#include "asr/kernels/diagnosis.h"
#include "asr/train/job.h"
#include "cases/suite.h"
#include "commands.h"
#include "compute.h"
#include "console.h"

namespace asr::app {
namespace {

struct DoctorArguments {
  bool self_test = false;
  ComputeOptions compute;
};

bool report(const kernels::Finding& finding) {
  print_result(
      printable(fmt::format("{:<6}{:<22}{}", finding.fault ? "FAULT" : "", finding.subject, finding.text)));
  return !finding.fault;
}

kernels::Finding nccl_finding(Context& ctx) {
  try {
    rehearse_nccl(ctx);
    return {"nccl", "a sum over one rank agrees"};
  } catch (const Error& error) {
    return {"nccl", error.what(), true};
  }
}

// Each kernel's cases against their references, and against the CPU in f32.
bool self_test(Context& ctx) {
  Context cpu(Device::cpu(), {.threads = 1, .precision = Precision::f32});
  bool sound = true;
  for (const cases::Group& group : cases::suite()) {
    const std::string fault = cases::check_group(ctx, cpu, group);
    sound &= report({group.kernel, fault.empty() ? fmt::format("{} cases agree", group.cases.size()) : fault,
                     !fault.empty()});
  }
  if (ctx.device() != Device::cpu() && nccl_fault().empty()) sound &= report(nccl_finding(ctx));
  return sound;
}

int doctor(const DoctorArguments& args) {
  bool sound = true;
  for (const kernels::Finding& finding : kernels::diagnose(kernels::find_cards())) sound &= report(finding);
  const std::string mpi = mpi_library();
  report({"MPI", mpi.empty() ? "not in this build, whose towers stay on one machine" : mpi});
  if (args.self_test) sound &= self_test(*args.compute.open());
  return sound ? 0 : 1;
}

}  // namespace

Action define_doctor(Options& options) {
  const auto args = std::make_shared<DoctorArguments>();
  options.flag("--self-test", args->self_test,
               "Also run every kernel on the device, and check it against the CPU");
  args->compute.define(options);
  return [args] { return doctor(*args); };
}

}  // namespace asr::app
