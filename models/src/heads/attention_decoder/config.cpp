#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/kernels/cached_attention.h"
#include "asr/models/heads/attention_decoder.h"

namespace asr {
namespace {

constexpr Range token_ids{0, 1e6};

void id_list(SettingsReader& table, std::string_view key, std::vector<Index>& ids) {
  std::vector<double> numbers;
  table.field(key, numbers, token_ids);
  if (std::ranges::any_of(numbers, [](double number) { return number != std::floor(number); }))
    table.reject(key, fmt::format("{} must list whole numbers", key));
  ids.assign(numbers.begin(), numbers.end());
}

void id_list(SettingsWriter& writer, std::string_view key, const std::vector<Index>& ids) {
  if (!ids.empty()) writer.field(key, std::vector<double>(ids.begin(), ids.end()), token_ids);
}

template <class Settings, class Config>
void attention_decoder_fields(Settings& settings, Config& config) {
  settings.field("layers", config.layers, {1, 256});
  settings.field("heads", config.block.heads, {1, 1024});
  settings.field("feed_forward", config.block.feed_forward, layer_widths);
  settings.field("dropout", config.block.dropout, dropout_rates);
  settings.field("attention_dropout", config.block.attention_dropout, dropout_rates);
  settings.field("activation_dropout", config.block.activation_dropout, dropout_rates);
  settings.field("positions", config.positions, {16, kernels::KvCacheView::max_capacity});
  settings.field("special_tokens", config.special_tokens, {1, 1e5});
  settings.field("start_token", config.control.start, token_ids);
  settings.field("transcribe_token", config.control.transcribe, token_ids);
  settings.field("translate_token", config.control.translate, token_ids);
  settings.field("previous_token", config.control.previous, token_ids);
  settings.field("no_speech_token", config.control.no_speech, token_ids);
  settings.field("no_timestamps_token", config.control.no_timestamps, token_ids);
  settings.field("languages", config.languages);
  settings.field("default_language", config.default_language);
  settings.field("translates", config.translates);
  settings.field("always_translates", config.always_translates);
  id_list(settings, "suppressed", config.suppressed);
  id_list(settings, "suppressed_first", config.suppressed_first);
  id_list(settings, "alignment_heads", config.alignment_heads);
}

}  // namespace

void AttentionDecoderConfig::read(SettingsReader& table, Index encoder_width) {
  attention_decoder_fields(table, *this);
  block.validate(table, {1, encoder_width});
  if (encoder_width / block.heads > kernels::KvCacheView::max_head_size)
    table.reject("heads", fmt::format("a head may be at most {} wide; use more heads",
                                      kernels::KvCacheView::max_head_size));
  const auto width = static_cast<double>(encoder_width);
  if (static_cast<double>(layers) * width * ((8 * width) + (2 * static_cast<double>(block.feed_forward))) >
      limits::parameters)
    table.reject("layers",
                 fmt::format("this passes the limit of {} billion parameters", limits::parameters / 1e9));
  if (alignment_heads.empty() || std::ranges::max(alignment_heads) >= layers * block.heads)
    table.reject("alignment_heads",
                 fmt::format("alignment_heads must list some of the {} heads", layers * block.heads));
  if (!languages.empty() && !default_language.empty() && std::ranges::count(languages, default_language) == 0)
    table.reject("default_language", "default_language must be one of the languages");
}

void AttentionDecoderConfig::write(SettingsWriter& writer) const {
  writer.heading("[attention_decoder]");
  attention_decoder_fields(writer, *this);
}

void AttentionDecoderConfig::validate(const SearchOptions& options, Index prompt_tokens) const {
  require(!options.language_model, {ErrorKind::unsupported, "lm"},
          "a {} has learnt its own language model, and takes no other; try hot words or a prompt", title());
  const std::vector known = languages.empty() ? std::vector{default_language} : languages;
  require(options.language.empty() || std::ranges::count(known, options.language) > 0,
          for_setting("language"), "this model does not know the language \"{}\"; it knows {}",
          options.language, fmt::format("{}", fmt::join(known, ", ")));
  require(!options.translate || translates || always_translates, {ErrorKind::unsupported, "translate"},
          "this model was not trained to translate; use one that was, such as openai/whisper-small");
  const Index most = (positions / 2) - 1;
  require(prompt_tokens <= most, for_setting("prompt"),
          "the prompt has {} tokens, and this model takes {}; shorten it", prompt_tokens, most);
}

std::unique_ptr<Head> AttentionDecoderConfig::build(Parameters& parameters, Index encoder_width,
                                                    Index classes) const {
  for (const Index id : {control.start, control.start + std::ssize(languages), control.transcribe,
                         control.translate, control.previous, control.no_speech, control.no_timestamps}) {
    require(id >= classes && id < classes + special_tokens,
            "the decoder's control token {} is not among its special tokens, {} to {}", id, classes,
            classes + special_tokens - 1);
  }
  return std::make_unique<AttentionDecoderHead>(parameters, *this, encoder_width, classes);
}

}  // namespace asr
