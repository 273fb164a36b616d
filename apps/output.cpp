#include "output.h"

#include <algorithm>
#include <map>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "console.h"
#include "formats.h"

namespace asr::app {
namespace {

std::string stem_of(const std::string& audio) {
  return audio == "-" ? "stdin" : std::filesystem::path(audio).stem().string();
}

}  // namespace

std::string output_name(const Utterance& input) {
  std::string name = input.id.empty() ? stem_of(input.audio) : input.id;
  std::ranges::replace(name, '/', '_');
  return input.id.empty() && !input.excerpt.is_whole()
             ? fmt::format("{}_{:08.0f}", name, 1000 * input.excerpt.start)
             : name;
}

void prepare_folder(const std::string& folder, const Manifest& inputs) {
  std::map<std::string, const Utterance*> owners;
  for (const Utterance& input : inputs.utterances) {
    const Utterance& owner = *owners.emplace(output_name(input), &input).first->second;
    require(owner.audio == input.audio && owner.excerpt == input.excerpt,
            "{} and {} would be written to one file in {}; rename one, or do them apart", owner.audio,
            input.audio, folder);
  }
  make_folder(folder);
}

void OutputOptions::define(Options& options) {
  options.choice("--format", format_, {"text", "json", "srt", "vtt", "ctm"}, "All but text have word times");
  options.text("--out", "DIR", folder_, "Write a file for each input here, instead of printing");
}

void OutputOptions::prepare(const Manifest& inputs) const {
  if (!folder_.empty()) {
    prepare_folder(folder_, inputs);
  } else if ((format_ == "srt" || format_ == "vtt") && inputs.utterances.size() > 1) {
    throw UsageError("subtitles are a file for each recording; give --out DIR");
  }
}

void OutputOptions::write(const Utterance& input, double duration, Transcript transcript, bool alone) const {
  const std::string& audio = input.audio;
  for (Word& word : transcript.words) {
    word.start += input.excerpt.start;
    word.end += input.excerpt.start;
  }
  std::string text;
  if (format_ == "text")
    text = (alone || !folder_.empty() ? "" : printable(audio) + "\t") + printable(transcript.text) + "\n";
  if (format_ == "json") text = to_json_line(input, duration, transcript);
  if (Index cues = 0; format_ == "srt") text = to_srt(transcript, cues);
  if (format_ == "vtt") text = vtt_header + to_vtt_cues(transcript);
  if (format_ == "ctm") text = to_ctm(stem_of(audio), transcript);
  if (folder_.empty()) {
    print_text(text);
  } else {
    replace_file(
        std::filesystem::path(folder_) / (output_name(input) + "." + (format_ == "text" ? "txt" : format_)),
        text);
  }
}

}  // namespace asr::app
