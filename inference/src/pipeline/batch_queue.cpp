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

BatchQueue::BatchQueue(Decoder decode, Index round_samples)
    : decode_(std::move(decode)),
      round_samples_(round_samples),
      worker_([this](const std::stop_token& shutdown) { work(shutdown); }) {}

std::vector<ChunkResult> BatchQueue::decode(const SearchPlan& plan, AudioWindow& window,
                                            const std::stop_token& stop) {
  // A window lets later ones overtake it, until this many times its own length has been decoded.
  constexpr Index patience = 8;
  Request request{plan, window, stop};
  for (const AudioWindow::Chunk& chunk : window.chunks) request.samples += std::ssize(chunk.audio.samples);

  std::unique_lock lock(mutex_);
  waiting_.emplace(decoded_samples_ + (patience * request.samples), &request);
  changed_.notify_all();
  const auto is_done = [&] { return request.is_done; };
  changed_.wait(lock, stop, is_done);
  // A cancelled request that is already in a round has to wait for it, because the round uses its window.
  if (std::erase_if(waiting_, [&](const auto& entry) { return entry.second == &request; }) == 0)
    changed_.wait(lock, is_done);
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

// Takes the most urgent request, and those after it that have its plan and fit.
std::vector<BatchQueue::Request*> BatchQueue::take_round() {
  const SearchPlan* const plan = &waiting_.begin()->second->plan;
  std::vector<Request*> round;
  Index samples = 0;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    Request* const request = next->second;
    if (!round.empty() && (&request->plan != plan || samples + request->samples > round_samples_)) {
      ++next;
      continue;
    }
    round.push_back(request);
    samples += request->samples;
    next = waiting_.erase(next);
  }
  decoded_samples_ += samples;
  return round;
}

void BatchQueue::decode_round(std::span<Request* const> round) {
  // The round is cancelled once nobody waits for it.
  std::stop_source cancel;
  std::atomic<std::size_t> listeners = round.size();
  std::list<std::stop_callback<std::function<void()>>> departures;
  for (const Request* request : round) {
    departures.emplace_back(request->stop, [&] {
      if (--listeners == 0) cancel.request_stop();
    });
  }

  // Each call numbers its recordings from 0, so they are renumbered to keep them apart.
  AudioWindow joined;
  const auto apart = [&](std::size_t recording, std::size_t call) {
    return (recording * round.size()) + call;
  };
  for (std::size_t call = 0; call < round.size(); ++call) {
    for (AudioWindow::Chunk& chunk : round[call]->window.chunks) {
      chunk.recording = apart(chunk.recording, call);
      joined.chunks.push_back(std::move(chunk));
    }
    for (const AudioWindow::End& end : round[call]->window.ends)
      joined.ends.push_back({apart(end.recording, call), end.samples, end.error});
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
