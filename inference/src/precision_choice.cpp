#include "precision_choice.h"

#include <algorithm>

#include "asr/importers/int8_weights.h"
#include "asr/kernels/int8.h"
#include "asr/kernels/widen.h"

namespace asr {
namespace {

// docs/performance.md has the measurements. They cover the published Parakeet, Whisper and wav2vec2 models,
// down to encoders of these sizes.
bool keeps_accuracy_in_int8(const StoredModel& model) {
  const Architecture& architecture = model.description.architecture;
  double weights = 0;
  FrameShape input = architecture.input();
  for (const auto& layer : architecture.layers) {
    weights += layer->cost(input).weights;
    input = layer->output(input);
  }
  if (architecture.head->attends_to_frames()) return weights >= 8e6;
  return model.description.fine_tuning && weights >= 90e6;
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

StoredModel adapt_int8_file(const Context& ctx, StoredModel model) {
  const Precision asked = ctx.requested_precision();
  const bool is_cpu = ctx.device() == Device::cpu();
  if (is_cpu && (asked == Precision::automatic || asked == Precision::int8)) {
    model.notes.emplace_back("precision: int8, as the model is stored");
    return model;
  }
  model.notes.emplace_back("precision: the model is stored in int8, and its rounded weights run as floats");
  // A GPU's weights are converted one at a time, as they are uploaded.
  for (const auto& [name, tensor] : model.file.tensors()) {
    if (is_cpu && tensor.dtype() == DType::int8)
      model.file.replace(name, kernels::widened(tensor, ctx.threads()));
  }
  return model;
}

}  // namespace

StoredModel in_chosen_precision(const Context& ctx, StoredModel model, const DownloadObserver& observer) {
  if (model.file.has_int8() && !model.origin) return adapt_int8_file(ctx, std::move(model));
  if (!chooses_int8(ctx, model)) {
    if (ctx.requested_precision() == Precision::int8)
      model.notes.emplace_back("precision: int8 is only for the CPU");
    return model;
  }
  // A model with no output layer is about to be refused.
  if (model.description.vocabulary.blank() == 0) return model;
  if (!model.file.has_int8()) model = with_int8_weights(std::move(model), ctx.threads(), observer);
  model.notes.emplace_back(model.file.has_int8()
                               ? "precision: int8 for the large matrices; f32 turns that off"
                               : "precision: this model's matrices are too small for int8");
  return model;
}

StoredModel load_for_context(const Context& ctx, const std::filesystem::path& path,
                             const ImportOptions& options) {
  std::optional<StoredModel> saved = may_choose_int8(ctx) ? load_saved_int8(path, options) : std::nullopt;
  return saved && chooses_int8(ctx, *saved) ? std::move(*saved) : load_model(path, options);
}

}  // namespace asr
