#include "asr/inference/transcriber.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/profile.h"
#include "asr/kernels/parallel.h"
#include "encoding.h"
#include "joiner.h"

namespace asr {
namespace {

std::vector<std::vector<ScoredPath>> search_batch(Context& ctx, const Model& model, const Decoder& decoder,
                                                  const Sequence& frames) {
  const Profile::Span span(ctx, "search");
  const std::unique_ptr<Search> search = model.head().new_search(decoder.options(), decoder.words());
  search->advance(ctx, frames, true);
  return search->results();
}

}  // namespace

Transcriber::Transcriber(Context& ctx, const StoredModel& model, const SearchOptions& search)
    : shared_(std::make_shared<SharedModel>(ctx, model)),
      name_(model.file.path().string()),
      original_labels_(model.original_labels),
      find_language_model_(model.find_language_model),
      model_notes_(model.notes),
      decoder_(make_decoder(search)) {
  require(model.description.vocabulary.blank() > 0,
          "{}: has no CTC head, so it cannot write; give it one with asr train --init", name_);
}

Transcriber::Transcriber(const Transcriber& other, const SearchOptions& search)
    : shared_(other.shared_),
      name_(other.name_),
      original_labels_(other.original_labels_),
      find_language_model_(other.find_language_model_),
      model_notes_(other.model_notes_),
      decoder_(make_decoder(search)) {}

Decoder Transcriber::make_decoder(SearchOptions search) {
  if (find_language_model_ && search.bundled_language_model && !search.language_model) {
    const BundledLanguageModel bundled = find_language_model_();
    search.language_model = open_language_model(bundled.path);
    const LmWeights weights = search.language_model->weights().value_or(bundled.weights);
    search.lm_weight = search.lm_weight.value_or(weights.weight);
    search.word_bonus = search.word_bonus.value_or(weights.word_bonus);
    if (search.beam == 1) search.beam = wide_beam(false);
  }
  Decoder decoder(model_.description().vocabulary, model_.description().text_rules,
                  model_.output_frame_seconds(), search, original_labels_);
  notes_ = model_notes_;
  notes_.insert(notes_.end(), decoder.notes().begin(), decoder.notes().end());
  return decoder;
}

std::vector<Transcriber::Hearing> Transcriber::hear(Recordings clips, const Decoder& decoder,
                                                    Keep keep) const {
  require(keep == Keep::words || model_.architecture().head->has_frame_logits(),
          "a transducer has no logits to save: its scores depend on what it has written");
  std::vector<Hearing> hearings(clips.size());
  const SharedModel::Lease ctx = shared_->lease();
  const auto visit = [&](std::span<const Example> batch, const Sequence& encoded) -> std::function<void()> {
    const Sequence frames = model_.head().project(*ctx, encoded);
    std::vector<std::vector<ScoredPath>> results = search_batch(*ctx, model_, decoder, frames);
    std::vector<std::vector<float>> logits(batch.size());
    if (keep == Keep::logits_too) logits = to_host_rows(*ctx, frames);
    for (std::size_t row = 0; row < batch.size(); ++row)
      hearings[batch[row].utterance] = {std::move(results[row]), std::move(logits[row])};
    return {};
  };
  for_each_encoded(*ctx, model_, clips, visit);
  return hearings;
}

std::vector<Transcriber::Result> Transcriber::transcribe(Recordings recordings, Keep keep) const {
  const auto is_long = [&](std::size_t i) {
    return static_cast<double>(recordings[i].size()) > Chunker::longest_seconds * sample_rate();
  };
  std::vector<std::span<const float>> clips(recordings.size());
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    require(std::ranges::all_of(recordings[i], [](float sample) { return std::isfinite(sample); }),
            "recording {} has samples that are NaN or infinite", i);
    if (!is_long(i)) clips[i] = recordings[i];
  }
  std::vector<Hearing> hearings = hear(clips, decoder_, keep);

  std::vector<Result> results(recordings.size());
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    if (std::span<const float> rest = recordings[i]; is_long(i)) {
      const auto next_second = [&] {
        const std::span<const float> block = rest.first(std::min<std::size_t>(rest.size(), sample_rate()));
        rest = rest.subspan(block.size());
        return block;
      };
      results[i] = transcribe(next_second, keep);
    } else {
      Joiner joiner(model_, decoder_, logit_sink(keep, results[i]));
      results[i].samples = std::ssize(rest);
      joiner.add({}, results[i].samples, std::move(hearings[i]));
      joiner.finish(results[i].samples);
      results[i].transcript = joiner.take_transcript();
    }
  }
  return results;
}

Transcriber::Joiner::LogitSink Transcriber::logit_sink(Keep keep, Result& result) {
  if (keep == Keep::words) return {};
  return [&all = result.logits](std::span<const float> rows) {
    all.insert(all.end(), rows.begin(), rows.end());
  };
}

Transcriber::Result Transcriber::transcribe(Source source, Keep keep) const {
  Result result;
  Joiner joiner(model_, decoder_, logit_sink(keep, result));
  result.samples = hear_in_chunks(source, joiner);
  result.transcript = joiner.take_transcript();
  return result;
}

Index Transcriber::hear_in_chunks(Source source, Joiner& joiner) const {
  constexpr Index seconds_at_a_time = 300;  // enough to find batches of similar lengths
  Chunker chunker = joiner.chunker();
  std::vector<Chunker::Chunk> chunks;
  const auto hear_chunks = [&] {
    std::vector<std::span<const float>> clips(chunks.size());
    std::ranges::transform(chunks, clips.begin(), &Chunker::Chunk::samples);
    std::vector<Hearing> hearings =
        hear(clips, joiner.decoder(), joiner.wants_logits() ? Keep::logits_too : Keep::words);
    for (std::size_t i = 0; i < chunks.size(); ++i)
      joiner.add(chunks[i], std::ssize(clips[i]) - chunks[i].borrowed, std::move(hearings[i]));
    chunks.clear();
  };

  Index samples = 0;
  for (std::span<const float> block = source(); !block.empty(); block = source()) {
    samples += std::ssize(block);
    chunker.feed(block, chunks);
    if (!chunks.empty() && samples - chunks[0].start > seconds_at_a_time * sample_rate()) hear_chunks();
  }
  chunker.finish(chunks);
  hear_chunks();
  joiner.finish(samples);
  return samples;
}

Transcriber::Rerun Transcriber::prepare(Recordings recordings) const {
  std::vector<std::pair<std::vector<Example>, Sequence>> batches;
  const SharedModel::Lease ctx = shared_->lease();
  for_each_encoded(*ctx, model_, recordings, [&](std::span<const Example> batch, const Sequence& encoded) {
    batches.emplace_back(std::vector(batch.begin(), batch.end()), model_.head().project(*ctx, encoded));
    return std::function<void()>();
  });
  ctx->synchronize();
  return [shared = shared_, batches = std::move(batches), count = recordings.size()](const Decoder& decoder) {
    std::vector<Transcript> transcripts(count);
    for (const auto& [batch, scores] : batches) {
      const std::vector<std::vector<ScoredPath>> results =
          search_batch(*shared->lease(), shared->model(), decoder, scores);
      for (std::size_t row = 0; row < batch.size(); ++row)
        transcripts[batch[row].utterance] = decoder.transcript(results[row]);
    }
    return transcripts;
  };
}

}  // namespace asr
