#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "asr/core/gpus.h"
#include "back_ends.h"
#include "cpu/gemm/library_gemm.h"

namespace asr::kernels {
namespace {

unsigned read_hexadecimal(const std::filesystem::path& path) {
  unsigned value = 0;
  std::ifstream(path) >> std::hex >> value;
  return value;
}

Finding diagnose_cpu() {
  Context ctx;
  const BackEndInfo info = cpu::start(ctx);
  const bool halves = info.precision == Precision::bf16;
  const bool own = cpu::has_own_gemm(halves ? DType::bf16 : DType::f32);
  return {"CPU", fmt::format("{}, {} bf16; matmul by {}", info.hardware, halves ? "with" : "no",
                             own ? "asr's own kernels" : cpu::gemm_library_name())};
}

Finding diagnose_visibility(const GpuSurvey& survey) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return {"CUDA_VISIBLE_DEVICES",
          visible == nullptr
              ? "unset, so no GPU is hidden"
              : fmt::format(
                    "\"{}\" leaves {} visible, numbered from cuda:0. 0 is the first card, and -1 hides all",
                    visible, survey.count)};
}

}  // namespace

Cards find_cards(const std::string& pci_devices) {
  constexpr unsigned display_class = 0x03;
  Cards cards;
  std::error_code absent;
  for (const auto& device : std::filesystem::directory_iterator(pci_devices, absent)) {
    if (read_hexadecimal(device.path() / "class") >> 16U != display_class) continue;
    const unsigned vendor = read_hexadecimal(device.path() / "vendor");
    if (vendor == 0x10DE) ++cards.nvidia;
    if (vendor == 0x1002) ++cards.amd;
  }
  return cards;
}

std::vector<Finding> diagnose(const Cards& cards) {
  std::vector<Finding> findings{diagnose_cpu()};
  const GpuSurvey survey = survey_gpus();
  const bool has_driver = survey.driver_version > 0;
  if constexpr (built_with_cuda) {
    for (Finding& library : cuda::diagnose_libraries(has_driver)) findings.push_back(std::move(library));
    findings.push_back(diagnose_visibility(survey));
    for (int index = 0; index < survey.count; ++index) findings.push_back(cuda::diagnose_gpu(index));
  }
  if (survey.count == 0) findings.push_back({"GPU", survey.fault, has_driver || cards.nvidia > 0});
  if (cards.amd > 0)
    findings.push_back({"AMD GPU", "present but unused: asr runs on NVIDIA's GPUs and the CPU"});
  return findings;
}

}  // namespace asr::kernels
