#include "asr/data/loader.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/process.h"
#include "asr/data/audio.h"
#include "asr/data/audio_stream.h"
#include "manifests/changed_file.h"

namespace asr {
namespace {

// The samples of an example's utterances, one after another, each at its own speed.
std::vector<float> join(const Example& example, FunctionRef<std::vector<float>(const Example& part)> read) {
  const auto at_its_speed = [&](const Example& part) {
    return part.speed == 1 ? read(part) : resample(read(part), part.speed, 1);
  };
  if (example.followers.empty()) return at_its_speed(example);
  std::vector<float> joined;
  for (const Example& part : example.parts()) {
    std::vector<float> own = at_its_speed(part);
    own.resize(part.samples);  // The resampler may round the length otherwise.
    joined.insert(joined.end(), own.begin(), own.end());
  }
  return joined;
}

}  // namespace

// A window is packed with other utterances in each epoch, so their samples are cached instead of its
// features.
std::vector<float> FeatureStore::features(const Example& example) {
  if (example.followers.empty())
    return cached({example.utterance, example.speed}, [&] { return front_end_(samples(example)); });
  return front_end_(join(example, [&](const Example& part) {
    return cached({part.utterance, samples_key}, [&] { return read(part); });
  }));
}

std::vector<float> FeatureStore::cached(const Key& key, FunctionRef<std::vector<float>()> compute) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = cache_.find(key); found != cache_.end())
      return {found->second.begin(), found->second.end()};
  }
  std::vector<float> values = compute();
  constexpr std::size_t entry_bytes = 80;  // The approximate overhead of one entry in the cache's map.
  const std::size_t bytes = (values.size() * sizeof(float)) + entry_bytes;
  const std::scoped_lock lock(mutex_);
  if (bytes <= free_bytes_ && !cache_.contains(key)) {
    cache_.emplace(key, keep(values));
    free_bytes_ -= bytes;
  }
  return values;
}

std::span<const float> FeatureStore::keep(std::span<const float> features) {
  constexpr std::size_t block_bytes = std::size_t{64} << 20U;
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < features.size())
    blocks_.emplace_back().reserve(
        std::max(features.size(), std::min(block_bytes, free_bytes_) / sizeof(float)));
  std::vector<float>& block = blocks_.back();
  block.insert(block.end(), features.begin(), features.end());
  return std::span(block).last(features.size());
}

std::vector<float> FeatureStore::samples(const Example& example) const {
  return join(example, [&](const Example& part) { return read(part); });
}

std::vector<float> FeatureStore::read(const Example& part) const {
  const Utterance& utterance = corpus_.utterances[part.utterance];
  try {
    std::vector<float> samples =
        AudioStream(utterance.audio, front_end_.options().sample_rate, utterance.excerpt).read_rest();
    require(std::ssize(samples) == utterance.measured.samples, "{}: has a different length", utterance.audio);
    return samples;
  } catch (const Error& error) {
    const std::string message = corpus_.describe({utterance.place, error.message()});
    throw changed_file_error({error.kind(), message, error.hint(), error.setting()});
  }
}

std::shared_ptr<PinnedBuffers> reserve_pinned(Context& ctx, const FrontEnd& front_end,
                                              std::span<const std::vector<Example>> plan, Index batches) {
  Index max_frames = 0;
  for (const std::vector<Example>& batch : plan) {
    for (const Example& example : batch)
      max_frames = std::max(max_frames, std::ssize(batch) * front_end.frames(example.samples));
  }
  return PinnedBuffers::reserve(ctx, std::min(batches, std::ssize(plan)),
                                {max_frames, front_end.options().width()});
}

Loader::Loader(FeatureStore& store, std::span<const std::vector<Example>> batches, Augmentation augmentation,
               Random random, int depth, Priority priority, Source source,
               std::shared_ptr<PinnedBuffers> pinned)
    : store_(store),
      waiting_(batches),
      augmentation_(std::move(augmentation)),
      random_(random),
      priority_(priority),
      source_(std::move(source)),
      pinned_(std::move(pinned)) {
  for (int i = 0; i < depth; ++i) start_next();
}

Loader::Batch Loader::next() {
  require(!ahead_.empty(), "the loader has no batch left");
  const std::shared_future<Batch> first = std::move(ahead_.front());
  ahead_.pop_front();
  start_next();
  return first.get();
}

void Loader::upload_ahead(Context& ctx) {
  if (!pinned_ || ahead_.empty()) return;
  Batch batch;
  try {
    batch = ahead_.front().get();
  } catch (const Error&) {
    return;  // `next` rethrows the error when this batch is requested.
  }
  batch->start_upload(ctx);
}

void Loader::start_next() {
  if (waiting_.empty()) return;
  ahead_.emplace_back(
      std::async(std::launch::async, [this, examples = std::span(waiting_.front()), number = started_++] {
        if (priority_ == Priority::low) lower_thread_priority();
        std::vector<std::vector<float>> batch;
        for (const Example& example : examples) {
          batch.push_back(source_ ? source_(example, number) : store_.features(example));
          mask_features(batch.back(), store_.width(), augmentation_, random_.fork(example.utterance));
        }
        return std::make_shared<PaddedBatch>(std::move(batch), store_.width(), pinned_.get());
      }));
  waiting_ = waiting_.subspan(1);
}

}  // namespace asr
