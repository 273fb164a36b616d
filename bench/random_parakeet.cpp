#include "random_parakeet.h"

#include <algorithm>
#include <numeric>

#include "asr/models/heads/transducer.h"
#include "asr/models/model.h"
#include "parakeet/import.h"

namespace asr::bench {
namespace {

constexpr char32_t first_character = U'一';
constexpr Index miniature_pieces = 122;

ModelDescription parakeet_description(Index blocks, bool miniature) {
  parakeet::Settings settings{
      .features = {.bands = 128},
      .encoder = {.scales_input = false, .blocks = blocks, .bias = false, .convolution_bias = false}};
  parakeet::TransducerSettings head{.durations = {0, 1, 2, 3, 4}};
  if (miniature) {
    settings.features.bands = 32;
    settings.encoder.heads = 1;
    settings.encoder.subsampling_channels = settings.encoder.width = settings.encoder.feed_forward = 128;
    head.hidden = head.joint_width = 128;
  }
  settings.transducer = head;
  std::u32string symbols(miniature ? miniature_pieces : 8192, U' ');
  std::iota(symbols.begin() + 1, symbols.end(), first_character);
  return {parakeet::architecture_of(settings, "parakeet"), TextRules(), Alphabet(symbols)};
}

}  // namespace

void save_random_parakeet(const std::string& path, bool miniature) {
  Context cpu(Device::cpu(), {.precision = Precision::f32});
  const Model shallow(cpu, parakeet_description(1, miniature), 1);
  // The ledger downloads only zeros, so it counts the rounds that the longest duration needs. With that
  // duration always chosen, a real search runs the same rounds.
  const Tensor& bias = dynamic_cast<const TransducerHead&>(shallow.head()).output_bias();
  bias.data()[bias.elements() - 1] = 8;

  // Every block gets the first one's values, which saves drawing 600 million more.
  const std::string first_block = "layers." + std::to_string(shallow.architecture().layers.size() - 1);
  const auto source = [&](const std::string& name, const Shape& /*shape*/) {
    const Parameters& drawn = shallow.parameters();
    auto found = std::ranges::find(drawn, name, &Parameter::name);
    if (found == drawn.end())
      found = std::ranges::find(drawn, first_block + name.substr(name.find('.', name.find('.') + 1)),
                                &Parameter::name);
    return found->value;
  };
  Model(cpu, parakeet_description(miniature ? 1 : 24, miniature), 1, source).save(cpu, path);
}

std::string random_parakeet_text(Index seconds, Random random) {
  std::u32string text(5 * seconds, first_character);
  for (char32_t& character : text) character += static_cast<char32_t>(random.below(miniature_pieces - 1));
  return encode_utf8(text);
}

}  // namespace asr::bench
