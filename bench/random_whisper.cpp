#include "random_whisper.h"

#include <fmt/format.h>

#include <numeric>

#include "asr/models/model.h"

namespace asr::bench {

void save_random_whisper(const std::string& path, bool miniature) {
  // The text tokens are private-use characters. With the others, whisper-small has 51,865.
  std::u32string symbols(miniature ? 200 : 50257, U' ');
  std::iota(symbols.begin() + 1, symbols.end(), U'\U000F0000');
  const std::size_t end = symbols.size();
  const std::string toml = fmt::format(
      R"(
features = {{type = "whisper", padded_seconds = {seconds}}}
layer = [
  {{type = "conv1d", channels = {width}, kernel = 3, activation = "gelu"}},
  {{type = "conv1d", channels = {width}, kernel = 3, stride = 2, activation = "gelu"}},
  {{type = "positions", frames = {frames}}},
  {{type = "transformer", heads = {heads}, feed_forward = {inner}, rotary = false, repeat = {layers}}},
  {{type = "identity", norm = true}}]
[attention_decoder]
layers = {layers}
heads = {heads}
feed_forward = {inner}
positions = {positions}
special_tokens = {special}
start_token = {start}
transcribe_token = {other}
translate_token = {other}
previous_token = {other}
no_speech_token = {other}
no_timestamps_token = {other}
languages = ["en", "de"]
suppressed = [{end}]
alignment_heads = {aligned}
)",
      fmt::arg("seconds", miniature ? 2 : 30), fmt::arg("frames", miniature ? 100 : 1500),
      fmt::arg("width", miniature ? 128 : 768), fmt::arg("heads", miniature ? 2 : 12),
      fmt::arg("inner", miniature ? 128 : 3072), fmt::arg("layers", miniature ? 1 : 12),
      fmt::arg("positions", miniature ? 16 : 100), fmt::arg("special", miniature ? 7 : 1607),
      fmt::arg("end", end), fmt::arg("start", end + 1), fmt::arg("other", end + 4),
      fmt::arg("aligned", miniature ? "[1]" : "[63, 69, 96, 100, 103, 104, 108, 115, 117, 125]"));
  Context cpu(Device::cpu(), {.precision = Precision::f32});
  Model(cpu, {Architecture::parse(toml, "whisper"), TextRules(), Alphabet(symbols)}, 1).save(cpu, path);
}

}  // namespace asr::bench
