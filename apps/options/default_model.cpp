#include "options/default_model.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "asr/core/check.h"
#include "asr/data/audio_stream.h"
#include "asr/data/language_codes.h"
#include "asr/importers/pinned_files.h"
#include "options/model_options.h"
#include "options/usage_error.h"
#include "terminal/console.h"

namespace asr::app {
void define_model_with_default(Options& options, std::string& model) {
  model = default_model.name;
  options.text("--model", "MODEL", model,
               fmt::format("{} (default: {}, which is downloaded once)", model_help,
                           default_model.name_without_commit()));
}

bool is_default_model(const std::string& model) { return model == default_model.name; }

std::string choose_default_model(const std::string& language, bool translates, bool has_prompt) {
  const std::string code = language_code(language);
  if (!language.empty() && !is_known_language(code))
    throw UsageError(
        fmt::format("--language: \"{}\" is no language that Parakeet or Whisper knows; give a code such as "
                    "ja, or an English name",
                    language));
  if (translates && code == "yue")
    throw UsageError(
        "the default model for --translate lacks Cantonese; give --model openai/whisper-large-v3");
  if (translates) return std::string(default_translator.name);
  const bool is_known =
      language.empty() || std::ranges::count(default_model_languages, code, language_code) > 0;
  return std::string((is_known && !has_prompt ? default_model : default_whisper).name);
}

bool needs_first_download(const std::string& model) {
  const DefaultModel* const known = find_default_model(model);
  return known != nullptr && !known->is_cached();
}

void require_some_audio(const Manifest& inputs) {
  constexpr int any_sample_rate = 16000;
  std::optional<Error> first;
  for (const Utterance& input : inputs.utterances) {
    if (std::error_code absent; input.audio == "-" || std::filesystem::is_other(input.audio, absent)) return;
    try {
      AudioStream(input.audio, any_sample_rate, input.excerpt).next();
      return;
    } catch (const Error& error) {
      if (!first)
        first = input.place.line > 0 ? Error(inputs.describe({input.place, describe(error)})) : error;
    }
  }
  if (first) throw Error(*first);
  fail("{}",
       inputs.skipped.empty() ? inputs.name + ": lists no recordings" : inputs.describe(inputs.skipped[0]));
}

// docs/pretrained.md has the measurements behind the threshold.
void ForeignSpeechWatch::add(const Utterance& input, const Transcript& transcript) {
  constexpr std::size_t fewest_words = 5;
  constexpr double least_confidence = 0.75;
  double sum = 0;
  for (const Word& word : transcript.words) sum += word.confidence;
  const std::size_t words = transcript.words.size();
  if (words < fewest_words || sum >= least_confidence * static_cast<double>(words)) return;
  if (count_++ == 0) first_ = input.audio;
}

void ForeignSpeechWatch::report() const {
  if (count_ == 0) return;
  print_note(fmt::format(
      "{}{}: the default model is unsure of its words. If the language is not one of its {} European ones, "
      "give --language, which then chooses Whisper",
      first_, count_ > 1 ? fmt::format(" and {} more", count_ - 1) : "", default_model_languages.size()));
}

void announce_default_model(const std::string& model) {
  const DefaultModel& known = *find_default_model(model);
  print_note(fmt::format("The default model {}is {}, by {}, under the licence {}.",
                         is_default_model(model) ? "" : "for these options ", known.name_without_commit(),
                         known.maker, known.licence));
  print_note(
      fmt::format("It is a download of {}, needed only once. --model chooses another model.", known.size));
  if (is_default_model(model))
    print_note(fmt::format("It knows only these {} languages: {}. For another, give --language.",
                           default_model_languages.size(), fmt::join(default_model_languages, ", ")));
}

void rethrow_with_offline_hint(const Error& error, const std::string& model) {
  if (error.kind() != ErrorKind::network && error.kind() != ErrorKind::not_found) return;
  throw Error(error.kind(), error.message(),
              fmt::format("{}. For an offline machine, run \"asr convert {} --out model.safetensors\" on "
                          "another, copy that file, and give it as --model",
                          error.hint(), model));
}

}  // namespace asr::app
