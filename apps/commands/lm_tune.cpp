#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/data/audio_stream.h"
#include "asr/decoder/tuning.h"
#include "commands.h"
#include "options/compute.h"
#include "options/model_options.h"
#include "options/search.h"
#include "terminal/console.h"
#include "transcription.h"

namespace asr::app {
namespace {

struct LmTuneArguments {
  std::string model;
  std::vector<std::string> manifests;
  SearchArguments search;
  ComputeOptions compute;
};

// What the network makes of a manifest, to be searched again and again.
class DevSet {
 public:
  DevSet(const Transcriber& transcriber, const Manifest& inputs) {
    constexpr Index seconds_at_a_time = 600;
    constexpr Index longest_seconds = 120;
    Faults faults(inputs);
    std::vector<std::vector<float>> clips;
    Index samples = 0;
    for (const Utterance& input : inputs.utterances) {
      const auto read = [&] {
        std::vector<float> clip =
            AudioStream(input.audio, transcriber.sample_rate(), input.excerpt).read_rest();
        require(std::ssize(clip) <= longest_seconds * transcriber.sample_rate(),
                "{}: is over {} s; split it to tune on it", input.audio, longest_seconds);
        clips.push_back(std::move(clip));
      };
      if (faults.attempt(input, read)) {
        references_.push_back(transcriber.model().description().text_rules.normalize(input.text));
        samples += std::ssize(clips.back());
      }
      if (samples < seconds_at_a_time * transcriber.sample_rate() && &input != &inputs.utterances.back())
        continue;
      parts_.push_back(transcriber.prepare(std::vector<std::span<const float>>(clips.begin(), clips.end())));
      clips.clear();
      samples = 0;
    }
    require(std::ranges::any_of(references_, [](const std::string& text) { return !text.empty(); }),
            "{}: no row has both readable audio and a transcript to score", inputs.name);
    skipped_ = faults.count();
    require(3 * skipped_ <= std::ssize(references_),
            "{}: {} of its {} rows cannot be used, which is over a quarter; mend or remove them", inputs.name,
            skipped_, skipped_ + std::ssize(references_));
  }

  Index skipped() const { return skipped_; }

  ErrorRates errors(const Decoder& decoder) const {
    ErrorRates rates;
    for (const Transcriber::Rerun& part : parts_) {
      for (const Transcript& transcript : part(decoder))
        rates.add(references_[rates.utterances], transcript.text);
    }
    return rates;
  }

 private:
  Index skipped_ = 0;
  std::vector<std::string> references_;
  std::vector<Transcriber::Rerun> parts_;
};

int tune(const LmTuneArguments& args) {
  if (args.manifests.empty()) throw UsageError("--manifest is required");
  const std::unique_ptr<Context> ctx = args.compute.open();
  const std::unique_ptr<Transcriber> transcriber = args.search.open(*ctx, args.model);
  const std::shared_ptr<const LanguageModel> language_model = transcriber->decoder().options().language_model;
  if (!language_model) throw UsageError("--lm is required");
  require_replaceable(language_model->weights_file());
  const DevSet dev(*transcriber, read_manifests(args.manifests, Wanted::both, "dev"));
  const ModelDescription& description = transcriber->model().description();
  const double greedy = dev.errors({description.vocabulary, description.text_rules, 0, {}}).words.rate();

  Decoder decoder = transcriber->decoder();
  double lowest = std::numeric_limits<double>::infinity();
  const LmWeights best = tune_weights([&](const LmWeights& weights) {
    decoder.set_weights(weights);
    const ErrorRates errors = dev.errors(decoder);
    if (errors.words.rate() < lowest)
      print_note(fmt::format("weight {:g}, word bonus {:g}: WER {:.2f}%", weights.weight, weights.word_bonus,
                             100 * errors.words.rate()));
    lowest = std::min(lowest, errors.words.rate());
    return errors;
  });
  print_result(fmt::format("weight {:g}, word bonus {:g}: WER {:.2f}%, from {:.2f}% greedy", best.weight,
                           best.word_bonus, 100 * lowest, 100 * greedy));
  language_model->store_weights(best, decoder.words().is_closed());
  print_note("stored in " + language_model->weights_file().string());
  return dev.skipped() == 0 ? 0 : 1;
}

}  // namespace

Action define_lm_tune(Options& options) {
  const auto args = std::make_shared<LmTuneArguments>();
  options.required("--model", "MODEL", args->model, model_help);
  options.manifests("--manifest,--dev", args->manifests,
                    "A dev set, whose text the language model has not seen");
  args->search.define(options, SearchArguments::Weights::found);
  args->compute.define(options);
  return [args] { return tune(*args); };
}

}  // namespace asr::app
