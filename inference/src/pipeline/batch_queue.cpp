#include "pipeline/batch_queue.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <list>

#include "context_pool.h"

namespace asr {

struct BatchQueue::Request {
  const SearchPlan& plan;
  AudioWindow& window;
  std::stop_token stop;
  Index samples = 0;
  std::vector<ChunkResult> results;
  std::exception_ptr error;
  bool is_done = false;
};

BatchQueue::BatchQueue(Decoder decode, Index batch_samples)
    : decode_(std::move(decode)),
      batch_samples_(batch_samples),
      worker_([this](const std::stop_token& shutdown) { work(shutdown); }) {}

std::vector<ChunkResult> BatchQueue::decode(const SearchPlan& plan, AudioWindow& window,
                                            const std::stop_token& stop) {
  Request request{plan, window, stop};
  for (const AudioWindow::Chunk& chunk : window.chunks) request.samples += std::ssize(chunk.audio.samples);

  std::unique_lock lock(mutex_);
  waiting_.push_back(&request);
  changed_.notify_all();
  const auto is_done = [&] { return request.is_done; };
  changed_.wait(lock, stop, is_done);
  // A cancelled request that is already in a round has to wait for it, because the round uses its window.
  if (waiting_.remove(&request) == 0) changed_.wait(lock, is_done);
  throw_if_cancelled(stop);
  if (request.error) std::rethrow_exception(request.error);
  return std::move(request.results);
}

void BatchQueue::work(const std::stop_token& shutdown) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, shutdown, [this] { return !waiting_.empty(); })) {
    const std::vector<Request*> round = take_round();
    lock.unlock();
    try {
      decode_round(round);
    } catch (...) {
      for (Request* request : round) request->error = std::current_exception();
    }
    lock.lock();
    for (Request* request : round) request->is_done = true;
    changed_.notify_all();
  }
}

// Takes the oldest request of the kind whose turn it is, and those like it that fit. Short windows may fill
// two batches, which lets them be sorted by length.
std::vector<BatchQueue::Request*> BatchQueue::take_round() {
  const auto is_short = [&](const Request* request) { return 4 * request->samples <= batch_samples_; };
  const auto in_turn = std::ranges::find(waiting_, !was_short_round_, is_short);
  const Request* const first = in_turn != waiting_.end() ? *in_turn : waiting_.front();
  was_short_round_ = is_short(first);
  Index room = (was_short_round_ ? 2 : 1) * batch_samples_;
  std::vector<Request*> round;
  for (Request* request : waiting_) {
    const bool is_alike = &request->plan == &first->plan && is_short(request) == was_short_round_;
    if (request != first && (!is_alike || request->samples > room)) continue;
    round.push_back(request);
    room -= request->samples;
  }
  for (Request* request : round) waiting_.remove(request);
  return round;
}

void BatchQueue::decode_round(std::span<Request* const> round) {
  // The round is cancelled once nobody waits for it.
  std::stop_source cancel;
  std::atomic<std::size_t> active_requests = round.size();
  std::list<std::stop_callback<std::function<void()>>> stop_callbacks;
  for (const Request* request : round) {
    stop_callbacks.emplace_back(request->stop, [&] {
      if (--active_requests == 0) cancel.request_stop();
    });
  }

  // Each call numbers its recordings from 0, so they are renumbered to keep them apart.
  AudioWindow joined;
  const auto unique_id = [&](std::size_t recording, std::size_t call) {
    return (recording * round.size()) + call;
  };
  for (std::size_t call = 0; call < round.size(); ++call) {
    for (AudioWindow::Chunk& chunk : round[call]->window.chunks) {
      chunk.recording = unique_id(chunk.recording, call);
      joined.chunks.push_back(std::move(chunk));
    }
    for (const AudioWindow::End& end : round[call]->window.ends)
      joined.ends.push_back({unique_id(end.recording, call), end.samples, end.error});
  }
  std::vector<ChunkResult> results = decode_(round[0]->plan, joined, cancel.get_token());
  for (std::size_t next = 0; Request * request : round) {
    for (AudioWindow::Chunk& chunk : request->window.chunks) {
      chunk = std::move(joined.chunks[next]);
      chunk.recording /= round.size();
      request->results.push_back(std::move(results[next++]));
    }
  }
}

}  // namespace asr
