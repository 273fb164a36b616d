#include "pipeline/result_merger.h"

#include "asr/core/error.h"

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

ResultMerger::Pending& ResultMerger::pending(std::size_t recording) {
  if (const auto found = pending_.find(recording); found != pending_.end()) return found->second;
  ChunkMerger::LogitSink sink;
  if (sinks_.logits)
    sink = [this, recording](std::span<const float> rows) { sinks_.logits(recording, rows); };
  return pending_.emplace(recording, Pending{{model_, plan_, std::move(sink)}}).first->second;
}

void ResultMerger::add(const AudioWindow& window, std::vector<ChunkResult> results) {
  for (std::size_t i = 0; i < window.chunks.size(); ++i) {
    const AudioWindow::Chunk& chunk = window.chunks[i];
    Pending& recording = pending(chunk.recording);
    if (chunk.error && !recording.error)
      recording.error = name_the_recording(chunk.error, recordings_[chunk.recording]);
    if (!recording.error) recording.chunks.add(chunk, std::move(results[i]));
  }
  for (const AudioWindow::End& end : window.ends) {
    Pending& recording = pending(end.recording);
    recording.samples = end.samples;
    if (end.error) recording.error = end.error;
  }
  for (auto first = pending_.find(delivered_); first != pending_.end(); first = pending_.find(delivered_)) {
    auto& [chunks, error, samples] = first->second;
    if (!samples) break;
    if (!error) chunks.finish(*samples);
    DecodedRecording result{chunks.take_transcript(), chunks.take_path(), *samples, error};
    pending_.erase(first);
    sinks_.result(delivered_++, std::move(result));
  }
}

}  // namespace asr
