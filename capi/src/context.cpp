#include "asr/core/interop.h"
#include "asr/core/precision.h"
#include "handles.h"
#include "status.h"

namespace asr::capi {

std::unique_ptr<Context> open_context(const asr_options* options) {
  const asr_options chosen = options != nullptr ? *options : asr_options{};
  const std::string_view device_name = chosen.device != nullptr ? chosen.device : "cpu";
  const std::optional<Device> device = parse_device(device_name);
  if (!device) fail("the device must be cpu, cuda or such as cuda:1, not \"{}\"", device_name);
  const Precision precision = parse_precision(chosen.precision != nullptr ? chosen.precision : "auto");
  const std::shared_ptr<void> current = keep_current_gpu(*device);
  return std::make_unique<Context>(
      *device,
      ContextOptions{.memory_limit = chosen.memory_limit, .threads = chosen.threads, .precision = precision});
}

}  // namespace asr::capi

asr_status asr_context_create(const asr_options* options, asr_context** context) {
  return asr::capi::produce(context, [&] { return new asr_context{asr::capi::open_context(options)}; });
}

void asr_context_free(asr_context* context) {
  if (context == nullptr) return;
  std::shared_ptr<void> current;
  asr::capi::guarded([&] { current = asr::keep_current_gpu(context->ctx->device()); });
  delete context;
}
