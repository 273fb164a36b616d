// Compares adapters' losses and gradients with PEFT's, which fixtures/make_lora.py has stored.

#include "asr/core/tape.h"
#include "asr/losses/cross_entropy.h"
#include "asr/losses/ctc.h"
#include "asr/losses/tdt.h"
#include "asr/models/heads/attention_decoder.h"
#include "asr/models/heads/transducer.h"
#include "support/edited_model.h"
#include "support/project.h"

namespace asr::test::peft {
namespace {

using Matrices = std::vector<std::vector<float>>;
using LossFunction = Tensor (*)(Context&, const Model&, const ForwardOptions&);

Sequence encode(Context& ctx, const Model& model, Matrices clips, const ForwardOptions& options) {
  for (std::vector<float>& clip : clips) clip = model.front_end()(clip);
  return model.encode(ctx, clips, options);
}

std::vector<Labels> labels_of(const Model& model, std::initializer_list<const char*> texts) {
  std::vector<Labels> labels;
  for (const char* text : texts) labels.push_back(model.description().vocabulary.encode(text));
  return labels;
}

Tensor parakeet_losses(Context& ctx, const Model& model, const ForwardOptions& options) {
  const std::vector<Labels> labels = labels_of(model, {"a cab", "Bad cab, a bee.", "be"});
  const auto& head = dynamic_cast<const TransducerHead&>(model.head());
  const Joint joint{
      head.project(ctx, encode(ctx, model, fixture_clips(std::array{7000, 14345, 3900}), options)),
      head.project_predicted(ctx, head.predict(ctx, labels)), head.output_weight(), head.output_bias(),
      Joint::Activation::relu};
  return fused_tdt_loss(ctx, joint, labels, head.config().durations);
}

Tensor whisper_losses(Context& ctx, const Model& model, const ForwardOptions& options) {
  const auto& head = dynamic_cast<const AttentionDecoderHead&>(model.head());
  const ControlTokens& control = head.config().control;
  std::vector<Labels> inputs = labels_of(model, {" a cab", " Bad cab, a bee.", " 猫"});
  std::vector<Labels> labels;
  for (Labels& row : inputs) {
    for (const Index token : {control.no_timestamps, control.transcribe, control.start + 2, control.start})
      row.insert(row.begin(), static_cast<std::int32_t>(token));
    labels.emplace_back(row.begin() + 1, row.end()).push_back(head.end_of_text());
  }
  labels.back()[0] = -1;
  const Sequence encoded = encode(ctx, model, fixture_clips(std::array{7000, 32000, 18900}), options);
  return cross_entropy_loss(ctx, head.forward(ctx, encoded, inputs), labels);
}

Tensor wav2vec2_losses(Context& ctx, const Model& model, const ForwardOptions& options) {
  Matrices clips;
  for (const int count : {700, 1500, 230}) {
    const int number = static_cast<int>(clips.size());
    std::vector<float>& samples = clips.emplace_back(count);
    for (int i = 0; i < count; ++i)
      samples[i] =
          static_cast<float>(std::sin((0.05 * i) + number) * (((i * 7919) + (31 * number)) % 101) / 101);
  }
  return ctc_loss(ctx, model.head().project(ctx, encode(ctx, model, clips, options)),
                  labels_of(model, {"AB A", "CAB BA C", "B"}));
}

void compare(const std::string& base, LossFunction losses_of, Precision precision, bool recompute) {
  const double tolerance = precision == Precision::bf16 ? 0.15 : 2e-4;
  CAPTURE(base, tolerance, recompute);
  const std::string path = stored_file("lora/" + base.substr(0, base.find('/')) + ".safetensors");
  const SafetensorsFile file(path, map_model_file(path));
  const auto theirs = [&](const std::string& name) {
    const StoredTensor tensor = file.tensors().at(name);
    std::vector<float> values(tensor.shape.elements());
    tensor.read(0, std::ssize(values), values.data());
    return values;
  };

  Context ctx(tested_device(), strict(precision));
  const StoredModel stored = load_model(stored_file(base));
  Model model(ctx, stored.description, 1,
              [&](const std::string& name, const Shape&) { return stored.file.find(name); });
  Parameters& parameters = model.parameters();
  for (const Parameter& parameter : std::vector(parameters.begin(), parameters.end())) {
    parameters.freeze(parameter.name);
    if (!file.tensors().contains(parameter.name + ".lora_up")) continue;
    WeightAccess::freeze_read_only(parameters, parameter.name);
    WeightAccess::add_adapter(parameters, parameter.name, 3);
  }
  parameters.make_trainable();
  std::vector<Parameter> adapters(parameters.begin(), parameters.end());
  std::erase_if(adapters, [](const Parameter& each) { return !each.value.gradient(); });
  REQUIRE((2 * adapters.size()) + 1 == file.tensors().size());
  for (const auto& [name, value] : adapters) value.upload(ctx, theirs(name).data(), value.bytes());

  Tape tape(ctx);
  const Tensor losses = losses_of(ctx, model, {.recompute = recompute});
  CHECK(largest_difference(losses.to_host(ctx), theirs("losses")) < 5 * tolerance);
  losses.gradient().tensor(ctx).copy_from(ctx, Tensor::from_host(ctx, {3}, std::vector<float>(3, 1)));
  tape.backward();
  for (const Parameter& adapter : adapters) {
    CAPTURE(adapter.name);
    const std::vector<float> wanted = theirs("gradient/" + adapter.name);
    const double size = largest_difference(wanted, std::vector<float>(wanted.size()));
    CHECK(largest_difference(adapter.value.gradient().tensor(ctx).to_host(ctx), wanted) <
          tolerance * (0.1 + size));
  }
}

}  // namespace

TEST_CASE("Adapters give PEFT's losses and gradients, in Parakeet, Whisper and wav2vec2", "[lora]") {
  for (const auto& [base, losses_of] : {std::pair("parakeet/tdt", &parakeet_losses),
                                        {"whisper", &whisper_losses},
                                        {"wav2vec2/group", &wav2vec2_losses}}) {
    compare(base, losses_of, Precision::f32, false);
    compare(base, losses_of, Precision::f32, true);
    compare(base, losses_of, Precision::bf16, false);
  }
}

}  // namespace asr::test::peft
