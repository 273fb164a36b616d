// Tests whole networks in int8 on the CPU, their files, and the saved form of a hub model.

#include "asr/core/output_file.h"
#include "asr/importers/int8_weights.h"
#include "asr/kernels/int8.h"
#include "asr/models/heads/cached_decoder.h"
#include "asr/models/model.h"
#include "asr/models/recognizer.h"
#include "asr/selftest/case.h"
#include "fuzz/targets.h"
#include "precision_choice.h"
#include "support/catch.h"
#include "support/hub.h"
#include "support/machine.h"

namespace asr::test {
namespace {

constexpr std::string_view every_layer = R"(
features.bands = 40
layer = [
  {type = "conv2d", channels = 16, kernel = 3, band_kernel = 3, band_stride = 2, activation = "relu"},
  {type = "conv2d", channels = 128, kernel = 3, stride = 2, band_kernel = 3, band_stride = 4, activation = "relu"},
  {type = "conv1d", channels = 128, kernel = 3, activation = "gelu"},
  {type = "lstm", hidden = 64, bidirectional = true, residual = true},
  {type = "conformer", heads = 2, feed_forward = 192, kernel = 5, rotary = false, relative_positions = true},
  {type = "transformer", heads = 2, feed_forward = 128, rotary = false, pre_norm = false},
  {type = "transformer", heads = 4, feed_forward = 128},
  {type = "linear", outputs = 130, activation = "tanh"}]
)";

constexpr std::string_view with_decoder = R"(
features = {type = "whisper", padded_seconds = 2}
layer = [{type = "conv1d", channels = 128, kernel = 3, stride = 2, activation = "gelu"}]
[attention_decoder]
layers = 2
heads = 2
feed_forward = 128
positions = 16
special_tokens = 130
start_token = 5
transcribe_token = 6
translate_token = 6
previous_token = 6
no_speech_token = 6
no_timestamps_token = 6
default_language = "en"
alignment_heads = [1]
)";

StoredModel random_stored_model(std::string_view architecture, const Scratch& folder, DType matrices) {
  Context ctx(Device::cpu(), strict());
  const std::string path = folder / (std::string(to_string(matrices)) + ".safetensors");
  Model(ctx, {Architecture::parse(architecture, "text"), {}, Alphabet(U"abc ")}, 1)
      .save(ctx, path, {}, matrices);
  return load_model(path);
}

std::vector<std::vector<float>> random_features(std::initializer_list<Index> lengths, Index bands) {
  std::vector<std::vector<float>> features;
  for (const Index length : lengths)
    features.push_back(selftest::random_input(std::to_string(length), {length, bands}).values);
  return features;
}

// Above 0, so that a test fails if int8 is not used at all.
void check_close(const std::vector<float>& found, const std::vector<float>& exact, double share) {
  const double difference = largest_difference(found, exact);
  CHECK(difference > 0);
  CHECK(difference < share * std::ranges::max(exact));
}

}  // namespace

TEST_CASE("Every kind of layer follows f32 in int8, with the same bits alone and in a batch", "[int8]") {
  const Scratch folder;
  Context ctx(Device::cpu(), strict());
  const Model exact(ctx, random_stored_model(every_layer, folder, DType::f32));
  const Model model(ctx, random_stored_model(every_layer, folder, DType::int8));
  for (const char* name :
       {"layers.1.weight", "layers.2.weight", "layers.3.input", "layers.3.recurrent",
        "layers.4.attention.position.weight", "layers.5.attention.key.weight", "layers.7.weight"})
    CHECK(std::ranges::find(model.parameters(), name, &Parameter::name)->value.dtype() == DType::int8);

  const auto features = random_features({37, 1, 300, 64, 299}, 40);
  const auto together = to_host_rows(ctx, model.encode(ctx, features));
  const auto expected = to_host_rows(ctx, exact.encode(ctx, features));
  for (std::size_t row = 0; row < features.size(); ++row) {
    check_close(together[row], expected[row], 0.1);
    CHECK((to_host_rows(ctx, model.encode(ctx, std::span(features).subspan(row, 1)))[0] == together[row]));
  }
}

TEST_CASE("An attention decoder's steps follow f32 in int8", "[int8]") {
  const Scratch folder;
  const auto logits_in = [&](DType matrices) {
    Context ctx(Device::cpu(), strict());
    const Model model(ctx, random_stored_model(with_decoder, folder, matrices));
    const auto& head = dynamic_cast<const AttentionDecoderHead&>(model.head());
    CachedDecoder decoder(ctx, head, model.encode(ctx, random_features({200, 131}, 80)), 3);
    decoder.start({1, 1, 0});
    decoder.step(Tensor::from_host(ctx, {3}, std::vector<std::int32_t>{5, 134, 2}));
    decoder.keep(std::vector<Index>{2, 0});
    return head.logits(ctx, decoder.step(Tensor::from_host(ctx, {2}, std::vector<std::int32_t>{1, 70})))
        .values.to_host(ctx);
  };
  check_close(logits_in(DType::int8), logits_in(DType::f32), 0.05);
}

TEST_CASE("Converted weights take a half or a quarter of the room, and only then get a new version",
          "[int8]") {
  const Scratch folder;
  const std::string source = random_stored_model(every_layer, folder, DType::f32).file.path();
  const auto converted = [&](const std::string& from, const std::string& type) {
    const std::string path = folder / "converted.safetensors";
    REQUIRE(run_asr({"convert", from, "--weights", type, "--out", path, "--force"}).status == 0);
    CHECK(load_model(path).file.metadata("format_version") == (type == "f32" ? "1" : "2"));
    return read_file(path);
  };
  const auto whole = static_cast<double>(converted(source, "f32").size());
  CHECK(static_cast<double>(converted(source, "bf16").size()) < 0.53 * whole);
  const std::string int8 = converted(source, "int8");
  CHECK(static_cast<double>(int8.size()) < 0.31 * whole);
  CHECK((converted(folder.write("again.safetensors", int8), "int8") == int8));
}

TEST_CASE("An int8 tensor whose shape is wrong is refused", "[int8]") {
  const Scratch folder;
  const std::string bytes = read_file(random_stored_model(every_layer, folder, DType::int8).file.path());
  const auto error_with = [&](const std::string& old, const std::string& replacement) {
    const std::string edited = resealed(std::string(bytes).replace(bytes.find(old), old.size(), replacement));
    return error_of([&] { load_model(folder.write("edited.safetensors", edited)); });
  };
  CHECK(error_with("[130,128]", "[930,128]") ==
        Mentions{"edited.safetensors", "layers.7.weight", "does not match"});
  CHECK(error_with("[130,128]", "[130,-28]") == Mentions{"layers.7.weight", "impossible"});
  CHECK(error_with("int8_shapes", "int9_shapes") == Mentions{"missing"});
  CHECK(error_with(R"("format_version":"2")", R"("format_version":"1")") == Mentions{"asr did not write"});
}

TEST_CASE("Automatic precision chooses int8 only for a large pretrained model, and says so", "[int8]") {
  const Scratch folder;
  const Context ctx;
  // The choice goes by the description alone, so the added layers need no weights.
  const auto chosen = [&](Index more_layers, bool is_pretrained) {
    StoredModel model = with_int8_weights(random_stored_model(every_layer, folder, DType::f32), 2, {});
    model.origin.emplace();
    LayerConfigs& layers = model.description.architecture.layers;
    layers.insert(layers.end(), more_layers, layers.back());
    if (is_pretrained) model.description.fine_tuning.emplace();
    return in_chosen_precision(ctx, model, {}).notes;
  };
  CHECK(chosen(0, true).empty());
  CHECK(chosen(6000, false).empty());
  const std::vector<std::string> large = chosen(6000, true);
  CHECK(large.empty() != kernels::has_fast_int8());
  if (!large.empty()) CHECK(large[0] == Mentions{"precision: int8"});
}

TEST_CASE("A hub model is quantised once, and again if its saved form is damaged or stale", "[int8]") {
  const Hub hub(stored_file("wav2vec2/group"));
  CHECK_FALSE(load_saved_int8("owner/tiny", {}));
  // The hub's model is too small for int8, so another takes its place.
  const Scratch folder;
  StoredModel model = random_stored_model(every_layer, folder, DType::f32);
  const StoredModel tiny = load_model("owner/tiny");
  model.origin = tiny.origin;
  model.file = {tiny.file.path(), {}, model.file.tensors()};
  std::string note;
  const auto save = [&] {
    return with_int8_weights(model, 2, {.note = [&](std::string_view text) { note = text; }});
  };
  save();
  const std::string saved_path = note.substr(note.find('/'));

  const auto opened = [](Precision precision) {
    Context ctx(Device::cpu(), strict(precision));
    return Recognizer(ctx, "owner/tiny").info();
  };
  CHECK(opened(Precision::int8).path == tiny.file.path());
  CHECK(opened(Precision::int8).checksum.empty());
  CHECK(opened(Precision::int8).vocabulary == "abc ");
  CHECK(opened(Precision::f32).vocabulary != "abc ");
  CHECK(opened(Precision::automatic).vocabulary != "abc ");
  CHECK_FALSE(load_saved_int8("owner/tiny:deu", {}));

  std::filesystem::resize_file(saved_path, std::filesystem::file_size(saved_path) - 1);
  CHECK_FALSE(load_saved_int8("owner/tiny", {}));
  save();
  replace_file(hub.cached("snapshots/" + std::string(Hub::commit) + "/README.md"), "fetched later");
  CHECK(load_saved_int8("owner/tiny", {}));
  const std::string weights = hub.cached("snapshots/" + std::string(Hub::commit) + "/model.safetensors");
  std::filesystem::last_write_time(weights,
                                   std::filesystem::last_write_time(weights) + std::chrono::hours(1));
  CHECK_FALSE(load_saved_int8("owner/tiny", {}));

  const Variable unwritable("HF_ASSETS_CACHE", folder.write("file", ""));
  CHECK(save().file.has_int8());
  CHECK(note == Mentions{"quantised again next time"});
}

}  // namespace asr::test
