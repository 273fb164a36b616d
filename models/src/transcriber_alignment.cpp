#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/words.h"
#include "asr/decoder/alignment.h"
#include "asr/models/transcriber.h"

namespace asr {
namespace {

// A word as the user wrote it, which normalisation may have cut into several. One that it removes, such as a
// dash, joins its neighbour.
struct Written {
  std::string text;
  std::size_t parts = 0;
};

std::vector<Written> written_words(std::string_view text, const TextRules& rules, std::string& normalized) {
  std::vector<Written> words;
  for (const std::string_view word : words_of(text)) {
    const std::string plain = rules.normalize(word);
    if (words.empty() || (!plain.empty() && words.back().parts > 0)) words.emplace_back();
    words.back().text.append(words.back().text.empty() ? "" : " ").append(word);
    words.back().parts += words_of(plain).size();
    if (!plain.empty()) normalized.append(normalized.empty() ? "" : " ").append(plain);
  }
  return normalized.empty() ? std::vector<Written>() : words;
}

Word merge(const std::string& text, std::span<const Word> parts) {
  double log_product = 0;
  for (const Word& part : parts) log_product += std::log(part.confidence);
  return {text, parts.front().start, parts.back().end,
          std::exp(log_product / static_cast<double>(parts.size()))};
}

}  // namespace

Transcriber::Result Transcriber::align(Source source, std::string_view text) const {
  std::string normalized;
  const std::vector<Written> written = written_words(text, model_.description().text_rules, normalized);
  require(!written.empty(), "the transcript has no words");
  Result result = align_labels(source, model_.description().vocabulary.encode(normalized));
  require(result.transcript.words.size() == words_of(normalized).size(),
          "the model's word pieces change this transcript; normalise it as they do");

  Transcript restored;
  std::span<const Word> rest = result.transcript.words;
  for (const auto& [spelling, parts] : written) {
    restored.text.append(restored.words.empty() ? "" : " ").append(spelling);
    Word& word = restored.words.emplace_back(merge(spelling, rest.first(parts)));
    word.end = std::min(word.end, static_cast<double>(result.samples) / sample_rate());
    rest = rest.subspan(parts);
  }
  result.transcript = std::move(restored);
  return result;
}

Transcriber::Result Transcriber::align_labels(Source source, std::span<const std::int32_t> labels) const {
  const Vocabulary& vocabulary = model_.description().vocabulary;
  const auto result_of = [&](const Path& path, Index samples) {
    return Result{spell(path, vocabulary.spellings(), model_.output_frame_seconds()), samples};
  };
  if (model_.transducer() == nullptr) {
    const Result heard = transcribe(source, Keep::logits_too);
    return result_of(align_ctc(heard.logits, vocabulary.classes(), labels), heard.samples);
  }

  constexpr Index longest_seconds = 120;  // the work grows with the square of the length
  std::vector<float> samples;
  for (std::span<const float> block = source(); !block.empty(); block = source()) {
    samples.insert(samples.end(), block.begin(), block.end());
    require(std::ssize(samples) <= longest_seconds * sample_rate(),
            "a transducer aligns at most {} s; split the recording, or use a CTC model", longest_seconds);
  }
  require(model_.output_frames(std::ssize(samples)) > 0, "the recording is too short to have a frame");
  const SharedModel::Lease ctx = shared_->lease();
  const Sequence encoded = model_.encode(*ctx, std::vector<std::vector<float>>{model_.front_end()(samples)});
  return result_of(
      align_transducer(*model_.transducer()->scorer(*ctx, encoded), encoded.lengths.host()[0], labels),
      std::ssize(samples));
}

}  // namespace asr
