#include "pipeline/result_merger.h"

#include <utility>

#include "asr/core/error.h"
#include "asr/inference/channel_turns.h"

namespace asr {
namespace {

std::exception_ptr name_the_recording(const std::exception_ptr& chunk_error, const AudioInput& recording) {
  try {
    std::rethrow_exception(chunk_error);
  } catch (const OutOfMemory& error) {
    return std::make_exception_ptr(OutOfMemory(recording.name() + ": " + error.message(),
                                               "split the recording, or allow more memory", error.setting()));
  } catch (const Error& error) {
    return std::make_exception_ptr(error.at(recording.name()));
  }
}

}  // namespace

ChunkMerger& ResultMerger::merger_for(const AudioWindow::Chunk& chunk) {
  ChunkMerger::LogitSink sink;
  if (sinks_.logits)
    sink = [this, recording = chunk.recording](std::span<const float> rows) {
      sinks_.logits(recording, rows);
    };
  return pending_[chunk.recording]
      .channels.try_emplace(chunk.channel, model_, plan_, std::move(sink))
      .first->second;
}

DecodedRecording ResultMerger::finish(Pending& recording, Index samples) {
  if (recording.error) return {.samples = samples, .error = recording.error};
  std::vector<Transcript> transcripts;
  for (auto& [channel, chunks] : recording.channels) {
    chunks.finish(samples);
    if (channel == 0) return {chunks.take_transcript(), chunks.take_path(), samples};
    transcripts.push_back(chunks.take_transcript());
  }
  return {.transcript = merge_channels(std::move(transcripts)), .samples = samples};
}

void ResultMerger::report_words(std::size_t index, std::span<const Word> so_far) {
  std::size_t& reported = pending_[index].reported_words;
  if (sinks_.words && so_far.size() > reported)
    sinks_.words(index, so_far.subspan(std::exchange(reported, so_far.size())));
}

void ResultMerger::add(const AudioWindow& window, std::vector<ChunkResult> results) {
  for (std::size_t i = 0; i < window.chunks.size(); ++i) {
    const AudioWindow::Chunk& chunk = window.chunks[i];
    Pending& recording = pending_[chunk.recording];
    if (chunk.error && !recording.error)
      recording.error = name_the_recording(chunk.error, recordings_[chunk.recording]);
    if (!recording.error) merger_for(chunk).add(chunk, std::move(results[i]));
  }
  for (const AudioWindow::End& end : window.ends) {
    Pending& recording = pending_[end.recording];
    recording.samples = end.samples;
    if (end.error) recording.error = end.error;
  }
  for (auto first = pending_.find(delivered_); first != pending_.end(); first = pending_.find(delivered_)) {
    const std::optional<Index> samples = first->second.samples;
    if (!samples) {
      if (sinks_.words && first->second.channels.contains(0) && !first->second.error)
        report_words(delivered_, first->second.channels.at(0).final_words());
      break;
    }
    DecodedRecording result = finish(first->second, *samples);
    report_words(delivered_, result.transcript.words);
    pending_.erase(first);
    sinks_.result(delivered_++, std::move(result));
  }
}

}  // namespace asr
