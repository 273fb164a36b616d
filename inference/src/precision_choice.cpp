#include "precision_choice.h"

#include <algorithm>

#include "asr/importers/int8_weights.h"
#include "asr/kernels/int8.h"
#include "asr/kernels/widen.h"

namespace asr {
namespace {

// docs/performance.md has the measurements. They cover the published Parakeet, Whisper and wav2vec2 models,
// of which the smallest has 38 million parameters.
bool keeps_accuracy_in_int8(const StoredModel& model) {
  Index parameters = 0;
  for (const auto& [name, tensor] : model.file.tensors()) parameters += tensor.elements();
  const bool is_pretrained =
      model.description.fine_tuning || model.description.architecture.head->attends_to_frames();
  return is_pretrained && parameters >= 30'000'000;
}

bool may_choose_int8(const Context& ctx) {
  const Precision asked = ctx.requested_precision();
  return ctx.device() == Device::cpu() &&
         (asked == Precision::int8 || (asked == Precision::automatic && kernels::has_fast_int8()));
}

bool chooses_int8(const Context& ctx, const StoredModel& model) {
  return may_choose_int8(ctx) &&
         (ctx.requested_precision() == Precision::int8 || keeps_accuracy_in_int8(model));
}

StoredModel as_int8_file_allows(const Context& ctx, StoredModel model) {
  const Precision asked = ctx.requested_precision();
  const bool is_cpu = ctx.device() == Device::cpu();
  if (is_cpu && (asked == Precision::automatic || asked == Precision::int8)) {
    if (asked == Precision::automatic) model.notes.emplace_back("precision: int8, as the model is stored");
    return model;
  }
  model.notes.emplace_back("precision: the model is stored in int8, and its rounded weights run as floats");
  // A GPU's weights are converted one at a time, as they are uploaded.
  for (const auto& [name, tensor] : model.file.tensors()) {
    if (is_cpu && tensor.dtype() == DType::int8) model.file.replace(name, kernels::widened(tensor));
  }
  return model;
}

}  // namespace

StoredModel in_chosen_precision(const Context& ctx, StoredModel model, const DownloadObserver& observer) {
  if (model.file.has_int8() && !model.origin) return as_int8_file_allows(ctx, std::move(model));
  if (!chooses_int8(ctx, model)) return model;
  if (ctx.requested_precision() == Precision::automatic)
    model.notes.emplace_back("precision: int8 for the large matrices, which costs this model no accuracy");
  if (model.file.has_int8()) return model;
  model = with_int8_weights(std::move(model), ctx.threads(), observer);
  if (!model.file.has_int8())
    model.notes.emplace_back("precision: this model's matrices are too small for int8");
  return model;
}

StoredModel load_for_context(const Context& ctx, const std::filesystem::path& path,
                             const ImportOptions& options) {
  std::optional<StoredModel> saved = may_choose_int8(ctx) ? load_saved_int8(path, options) : std::nullopt;
  return saved && chooses_int8(ctx, *saved) ? std::move(*saved) : load_model(path, options);
}

}  // namespace asr
