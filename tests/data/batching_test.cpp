#include <algorithm>
#include <map>
#include <set>

#include "asr/data/corpus.h"
#include "asr/data/loader.h"
#include "support/catch.h"
#include "support/tones.h"

namespace asr::test {
namespace {

bool always_fits(Index /*utterance*/, Index /*samples*/) { return true; }

std::vector<Example> draw(const Manifest& corpus, std::uint64_t seed) {
  return draw_examples(corpus, Augmentation().speeds, Random(seed), &always_fits);
}

Manifest corpus_of_lengths() {
  Manifest corpus;
  Random random(1);
  for (int i = 0; i < 600; ++i) corpus.utterances.push_back({.measured = {1000 + random.below(9000)}});
  return corpus;
}

}  // namespace

TEST_CASE("Bucketed batches hold each utterance once, within the size limit and with little padding",
          "[batching]") {
  const Manifest corpus = corpus_of_lengths();
  for (const BatchLimit limit :
       {BatchLimit{.utterances = 16}, BatchLimit{.samples = 50'000}, BatchLimit{.samples = 1}}) {
    std::multiset<Index> seen;
    Index real = 0;
    Index padded = 0;
    for (const std::vector<Example>& batch : bucket_by_length(draw(corpus, 1), limit)) {
      const Index size = std::ssize(batch) * std::ranges::max(batch, {}, &Example::samples).samples;
      CHECK((limit.utterances > 0 ? batch.size() <= 16 : size <= limit.samples || batch.size() == 1));
      padded += size;
      for (const Example& example : batch) {
        seen.insert(example.utterance);
        real += example.samples;
      }
    }
    CHECK(seen.size() == 600);
    CHECK(std::set(seen.begin(), seen.end()).size() == 600);
    CHECK(padded * 100 < real * 104);
  }
  CHECK(bucket_by_length(draw(corpus, 1), {.utterances = 16}).size() == 38);
}

TEST_CASE("Speed perturbation draws speeds evenly, but never makes an utterance too short for its text",
          "[batching]") {
  const Manifest corpus = corpus_of_lengths();
  std::map<double, int> counts;
  for (const Example& example : draw(corpus, 2)) ++counts[example.speed];
  for (const double speed : {0.9, 1.0, 1.1}) CHECK(std::abs(counts[speed] - 200) < 40);

  const auto no_shorter = [&](Index utterance, Index samples) {
    return samples >= corpus.utterances[utterance].measured.samples;
  };
  const std::vector<Example> tight = draw_examples(corpus, Augmentation().speeds, Random(2), no_shorter);
  CHECK(std::ranges::max(tight, {}, &Example::speed).speed == 1);
}

TEST_CASE("SpecAugment zeroes whole time and frequency stripes, up to their maximum widths", "[batching]") {
  constexpr Index frames = 120;
  constexpr Index bands = 80;
  Index most_frames = 0;
  Index most_bands = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    std::vector<float> features(frames * bands, 1);
    mask_features(features, bands, {.frequency_masks = 1, .time_masks = 1}, Random(seed));
    const auto kept_frame = std::ranges::find(features, 1) - features.begin();
    const Index masked_bands =
        std::count(&features[kept_frame / bands * bands], &features[kept_frame / bands * bands] + bands, 0);
    const Index kept = std::ranges::count(features, 1);
    REQUIRE(kept % (bands - masked_bands) == 0);
    most_frames = std::max(most_frames, frames - (kept / (bands - masked_bands)));
    most_bands = std::max(most_bands, masked_bands);
  }
  CHECK(most_frames == 12);
  CHECK(most_bands == 15);
}

TEST_CASE("The loader's batches do not depend on cache size or prefetch depth, and the cache is bounded",
          "[batching]") {
  const Scratch folder;
  Manifest corpus = read_manifest(write_tone_corpus(folder, "train", 9));
  for (Utterance& utterance : corpus.utterances) utterance.measured = measure_clip(utterance, 16000);
  const BatchPlan plan = bucket_by_length(draw(corpus, 1), {.utterances = 2});
  const FrontEnd front_end;
  const auto load = [&](FeatureStore& store, int depth) {
    Loader loader(store, plan, {}, Random(1), depth);
    std::vector<std::vector<std::vector<float>>> batches(plan.size());
    for (auto& batch : batches) batch = loader.next()->utterances();
    return batches;
  };
  FeatureStore roomy(corpus, front_end, 1 << 30);
  FeatureStore cramped(corpus, front_end, 50'000);
  const auto batches = load(roomy, 1);
  CHECK((load(cramped, 4) == batches));
  for (std::size_t i = 0; i < plan.size(); ++i)
    CHECK(std::ssize(batches[i][0]) == 80 * front_end.frames(plan[i][0].samples));

  std::filesystem::remove_all(folder / "train");
  CHECK((load(roomy, 3) == batches));
  CHECK(error_of([&] { load(cramped, 3); }) == Mentions{"train.csv:", "No such file", "resume"});
}

TEST_CASE("Data-parallel shards cover each batch once, sorted and with nearly equal amounts of audio",
          "[batching]") {
  BatchPlan plan(2);
  for (const Index samples : {10, 10, 10, 10, 20, 30, 40, 50})
    plan[0].push_back({std::ssize(plan[0]), 1, samples});
  plan[1] = {{8, 1, 70}};
  std::vector<Index> taken;
  for (int tower = 0; tower < 3; ++tower) {
    const BatchPlan shares = shares_of(plan, tower, 3);
    Index samples = 0;
    for (const Example& example : shares[0]) {
      samples += example.samples;
      taken.push_back(example.utterance);
    }
    CHECK(samples == 60);
    CHECK(std::ranges::is_sorted(shares[0], {}, &Example::samples));
    CHECK(shares[1].size() == (tower == 0 ? 1 : 0));
  }
  std::ranges::sort(taken);
  CHECK(taken == std::vector<Index>{0, 1, 2, 3, 4, 5, 6, 7});
}

}  // namespace asr::test
