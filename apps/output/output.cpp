#include "output/output.h"

#include <algorithm>
#include <map>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/inference/channel_turns.h"
#include "asr/inference/transcript_formats.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

std::string stem_of(const std::string& audio) {
  return audio == "-" ? "stdin" : std::filesystem::path(audio).stem().string();
}

// Gives each recording a unique name for CTM output, normally its file's stem. If two recordings share a
// stem, the folder's name is prefixed, and if that is not enough, a number is appended.
std::map<std::string, std::string> distinct_ctm_names(const Manifest& inputs) {
  std::map<std::string, std::string> names;
  std::map<std::string, int> uses;
  for (const Utterance& input : inputs.utterances) {
    const auto [name, fresh] = names.try_emplace(input.audio, as_nist_field(stem_of(input.audio)));
    uses[name->second] += fresh ? 1 : 0;
  }
  for (auto& [path, name] : names) {
    if (uses[name] == 1) continue;
    const std::string stem =
        as_nist_field(std::filesystem::absolute(path).lexically_normal().parent_path().filename().string()) +
        "_" + name;
    name = stem;
    for (int number = 2; !uses.try_emplace(name, 0).second; ++number)
      name = fmt::format("{}~{}", stem, number);
  }
  return names;
}

std::string channel_label(int channel) { return fmt::format("[{}] ", channel); }

// One line, or a line for each turn if the channels were split.
std::string text_lines_of(const std::string& prefix, const Transcript& transcript) {
  std::string lines;
  for (const Turn& turn : turns_of(transcript.words))
    lines += prefix + channel_label(turn.channel) + printable(turn.text) + "\n";
  return lines.empty() ? prefix + printable(transcript.text) + "\n" : lines;
}

// Split channels get their own subtitles, which players show together where they overlap.
std::vector<Cue> cues_by_channel(std::span<const Word> words, double audio_end) {
  std::map<int, std::vector<Word>> channels;
  for (const Word& word : words) channels[word.channel].push_back(word);
  std::vector<Cue> cues;
  for (const auto& [channel, own] : channels) {
    const std::string label = channel > 0 ? channel_label(channel) : "";
    for (Cue& cue : cues_of(own, audio_end, subtitle_columns - static_cast<int>(label.size()))) {
      cue.lines.front().insert(0, label);
      cues.push_back(std::move(cue));
    }
  }
  std::ranges::stable_sort(cues, {}, &Cue::start);
  return cues;
}

}  // namespace

std::string output_name(const Utterance& input) {
  std::string name = input.id.empty() ? stem_of(input.audio) : input.id;
  std::ranges::replace(name, '/', '_');
  if (!input.id.empty() || input.excerpt.is_whole()) return name;
  name += fmt::format("_{:08.0f}", 1000 * input.excerpt.start);
  return input.excerpt.channel == 0 ? name : fmt::format("{}_{}", name, input.excerpt.channel);
}

void OutputOptions::define(Options& options) {
  Options output = options.in_group("Output");
  output.choice("--format", format, {"text", "json", "srt", "vtt", "ctm"},
                "Output format; every format except text has word timestamps");
  output.text("--out", "DIR", folder,
              "Write one file per input into this folder; repeating the command skips the finished inputs");
  OutputGuard::define(output, force);
}

OutputFolder::OutputFolder(const std::filesystem::path& folder, std::string extension, std::string job,
                           const Manifest& inputs, const OutputGuard& guard)
    : folder_(folder),
      extension_(std::move(extension)),
      job_(std::move(job)),
      guard_(guard),
      journal_(folder) {
  std::map<std::string, const Utterance*> owners;
  for (const Utterance& input : inputs.utterances) {
    const Utterance& owner = *owners.emplace(output_name(input), &input).first->second;
    require(owner.audio == input.audio && owner.excerpt == input.excerpt && owner.text == input.text,
            "{} and {} would be written to one file in {}; rename one, or process them separately",
            owner.audio, input.audio, folder.string());
  }
  guard.check(folder / unique_temporary_name());
  for (const Utterance& input : inputs.utterances) {
    // A file name that is too long is ignored here, so that it fails only its own input later.
    if (std::error_code absent; std::filesystem::exists(folder / name_of(input), absent)) check(input);
  }
}

std::string OutputFolder::name_of(const Utterance& input) const { return output_name(input) + extension_; }

std::string OutputFolder::source_of(const Utterance& input) const {
  const Excerpt& excerpt = input.excerpt;
  return fmt::format("{}\n{}\n{} {} {} {} {}\n{}", job_, file_stamp(input.audio), excerpt.start, excerpt.end,
                     excerpt.listed_seconds, excerpt.channel, excerpt.stored_at, input.text);
}

// New output files are not synced to the disk, so a power cut can leave one empty. An empty file therefore
// counts as unfinished.
bool OutputFolder::is_finished(const Utterance& input) const {
  std::error_code absent;
  return !guard_.is_forced() && input.audio != "-" && std::filesystem::is_regular_file(input.audio, absent) &&
         journal_.has(name_of(input), source_of(input)) &&
         std::filesystem::file_size(folder_ / name_of(input), absent) > 0 && !absent;
}

void OutputFolder::check(const Utterance& input) const {
  if (!is_finished(input)) guard_.check(folder_ / name_of(input));
}

// The order of writes makes a crash safe. Without --force the journal entry comes first, so that the journal
// lists every file written. With --force it comes last, so that an old file never counts as new.
void OutputFolder::write(const Utterance& input, std::string_view contents) {
  if (is_finished(input)) return;
  const std::filesystem::path path = folder_ / name_of(input);
  guard_.check(path);  // Another process may have created the file since the first check.
  if (!guard_.is_forced()) journal_.add(name_of(input), source_of(input));
  replace_file(path, contents, Durability::cached);
  if (guard_.is_forced()) journal_.add(name_of(input), source_of(input));
}

TranscriptWriter::TranscriptWriter(const OutputOptions& options, const Manifest& inputs,
                                   const OutputGuard& guard, const std::string& job, bool alone)
    : format_(options.format), alone_(alone), kaldi_names_(inputs.ctm_names) {
  if (format_ == "ctm") ctm_names_ = distinct_ctm_names(inputs);
  if (!options.folder.empty() && options.folder != "-") {
    folder_.emplace(options.folder, format_ == "text" ? ".txt" : "." + format_, job, inputs, guard);
  } else if ((format_ == "srt" || format_ == "vtt") && inputs.utterances.size() > 1) {
    throw UsageError("subtitles are a file for each recording; give --out DIR");
  }
}

std::string TranscriptWriter::formatted(const Utterance& input, double duration, const Transcript& transcript,
                                        const Script* script) const {
  if (format_ == "text")
    return text_lines_of(alone_ || folder_ ? "" : printable(input.audio) + "\t", transcript);
  if (format_ == "json") return to_json_line(input, duration, transcript);
  if (format_ == "ctm") {
    if (const auto known = kaldi_names_.find(input.id); known != kaldi_names_.end())
      return to_ctm(known->second.first, known->second.second, transcript);
    return to_ctm(ctm_names_.at(input.audio), std::to_string(std::max(input.excerpt.channel, 1)), transcript);
  }
  const double audio_end = input.excerpt.start + duration;
  if (const std::optional<std::string> same =
          script != nullptr ? script->retimed(transcript, format_, audio_end) : std::nullopt)
    return *same;
  const std::vector<Cue> cues = script != nullptr ? cues_of(transcript, *script, audio_end)
                                                  : cues_by_channel(transcript.words, audio_end);
  Index count = 0;
  return format_ == "srt" ? to_srt(cues, count) : vtt_header + to_vtt_cues(cues);
}

void TranscriptWriter::write(const Utterance& input, double duration, Transcript transcript,
                             const Script* script) {
  for (std::vector<Word>* words : {&transcript.words, &transcript.untranscribed}) {
    for (Word& word : *words) {
      word.start += input.excerpt.start;
      word.end += input.excerpt.start;
    }
  }
  const std::string text = formatted(input, duration, transcript, script);
  if (folder_) {
    folder_->write(input, text);
  } else {
    print_text(text);
  }
}

Manifest unfinished_inputs(const Manifest& inputs, FunctionRef<bool(const Utterance&)> is_finished) {
  Manifest rest = inputs;
  if (const std::size_t count = std::erase_if(rest.utterances, is_finished); count > 0)
    print_note(
        fmt::format("{} of {} recordings are done already, and their files stay; --force does them again",
                    count, inputs.utterances.size()));
  return rest;
}

}  // namespace asr::app
