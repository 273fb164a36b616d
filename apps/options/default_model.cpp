#include "options/default_model.h"

#include "asr/core/check.h"
#include "asr/data/audio_stream.h"
#include "asr/importers/pinned_files.h"
#include "options/model_options.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

constexpr std::string_view name_without_commit = default_model::name.substr(0, default_model::name.find('@'));

}  // namespace

void define_model_with_default(Options& options, std::string& model) {
  model = default_model::name;
  options.text("--model", "MODEL", model,
               fmt::format("{} (default: {}, which is downloaded once)", model_help, name_without_commit));
}

bool is_default_model(const std::string& model) { return model == default_model::name; }

bool needs_first_download(const std::string& model) {
  return is_default_model(model) && !default_model::is_cached();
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

void announce_default_model() {
  print_note(fmt::format("The default model is {}, by NVIDIA, under the licence {}.", name_without_commit,
                         default_model::licence));
  print_note(fmt::format("It is a download of {}, needed only once. --model chooses another model.",
                         default_model::size));
  print_note(fmt::format("It knows only these {}.", default_model::languages));
}

void rethrow_with_offline_hint(const Error& error) {
  if (error.kind() != ErrorKind::network && error.kind() != ErrorKind::not_found) return;
  throw Error(error.kind(), error.message(),
              fmt::format("{}. For an offline machine, run \"asr convert {} --out parakeet.safetensors\" on "
                          "another, copy that file, and give it as --model",
                          error.hint(), default_model::name));
}

}  // namespace asr::app
