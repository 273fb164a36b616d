#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "asr/core/check.h"
#include "commands.h"
#include "compute.h"
#include "console.h"
#include "transcription.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::string model;
  std::vector<std::string> inputs;
  std::string manifest;
  std::string format = "text";
  SearchArguments search;
  ComputeOptions compute;
};

// Containers that cannot be read are included, so that they are reported and not passed over.
bool looks_like_audio(const fs::path& path) {
  constexpr std::array extensions{".aac", ".aif", ".aifc", ".aiff", ".au",  ".caf", ".flac", ".m4a",  ".mp3",
                                  ".oga", ".ogg", ".opus", ".rf64", ".sph", ".w64", ".wav",  ".webm", ".wma"};
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return !path.filename().string().starts_with('.') && std::ranges::count(extensions, extension) > 0;
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files;
  std::set<fs::path> visited{fs::canonical(folder)};  // links can form a circle
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    if (entry->is_directory()) {
      if (!visited.insert(fs::canonical(*entry)).second) entry.disable_recursion_pending();
    } else if (looks_like_audio(*entry)) {
      files.push_back(entry->path().string());
    }
  }
  require(!files.empty(), "{}: there are no audio files in this folder", folder);
  std::ranges::sort(files);
  return files;
}

Manifest list_inputs(const Arguments& args) {
  if (!args.manifest.empty()) return read_manifest(args.manifest, Transcripts::optional);
  Manifest inputs;
  for (const std::string& input : args.inputs) {
    std::error_code reported_when_read;
    for (const std::string& file :
         fs::is_directory(input, reported_when_read) ? files_in(input) : std::vector{input}) {
      inputs.utterances.push_back({.audio = file});
    }
  }
  return inputs;
}

nlohmann::ordered_json to_json(const std::string& audio, double duration, const Transcript& transcript) {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  auto words = nlohmann::ordered_json::array();
  for (const Word& word : transcript.words) {
    words.push_back({{"word", word.text},
                     {"start", rounded(word.start)},
                     {"end", rounded(word.end)},
                     {"confidence", rounded(word.confidence)}});
  }
  return {{"audio", audio}, {"text", transcript.text}, {"duration", rounded(duration)}, {"words", words}};
}

int decode(const Arguments& args) {
  if (args.inputs.empty() == args.manifest.empty())
    throw UsageError("give audio files, folders or -, or else --manifest");
  const std::unique_ptr<Context> ctx = args.compute.open();
  const Recognizer recognizer(*ctx, args.model, args.search.options());
  const Manifest inputs = list_inputs(args);
  // A folder or a manifest is printed the same way however many files it has.
  const bool alone = args.inputs.size() == 1 && inputs.utterances[0].audio == args.inputs[0];
  const auto print = [&](const Utterance& input, double duration, const Transcript& transcript) {
    if (args.format == "json") {
      print_json(to_json(input.audio, duration, transcript));
    } else {
      print_result((alone ? "" : printable(input.audio) + "\t") + printable(transcript.text));
    }
  };
  return transcribe_files(recognizer, ctx->threads(), inputs, print) == 0 ? 0 : 1;
}

}  // namespace

Action define_decode(Options& options) {
  const auto args = std::make_shared<Arguments>();
  options.list("audio", "PATH", args->inputs, "Audio files, folders, or - for standard input");
  options.required("--model", "MODEL", args->model, "A model file or a run directory");
  options.text("--manifest", "CSV", args->manifest, "Transcribe this manifest's recordings");
  options.choice("--format", args->format, {"text", "json"}, "json has word times and confidences");
  args->search.define(options);
  args->compute.define(options);
  return [args] { return decode(*args); };
}

}  // namespace asr::app
