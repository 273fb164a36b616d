#include "passes.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/profile.h"
#include "asr/core/units.h"
#include "replicas.h"

namespace asr {
namespace {

std::vector<Labels> labels_of(const Dataset& dataset, std::span<const Example> examples) {
  std::vector<Labels> labels;
  for (const Example& example : examples) labels.push_back(dataset.labels[example.utterance]);
  return labels;
}

}  // namespace

Passes::Passes(Context& ctx, Communicator& peers, const TrainingConfig& config, const Preparation& prepared,
               const Objective& objective, Optimizer& optimizer, TrainingObserver& observer)
    : ctx_(ctx),
      peers_(peers),
      prepared_(prepared),
      model_(*prepared.model),
      objective_(objective),
      optimizer_(optimizer),
      observer_(observer),
      pass_{&config.augment, config.recompute},
      dropout_seed_(Random(config.seed).fork("dropout").key()),
      buckets_(peers, model_.parameters()),
      train_splitter_(splitter_for(prepared.train, config.micro_batches)),
      dev_splitter_(splitter_for(prepared.dev, config.micro_batches)) {}

Passes::Result Passes::train(const Share& share, Index utterances, Position position,
                             Interrupted interrupted) {
  for (;; optimizer_.discard_gradients()) {
    std::vector<std::string> unsound;
    const Report all = agree(attempt_training(share, utterances, position, unsound), interrupted,
                             train_splitter_, "training");
    if (all.next_limit > 0) continue;
    if (all.unsound) unsound = gather_lists(peers_, unsound);
    return {all.interrupted, all.loss_sum, all.gradient_norm, std::move(unsound)};
  }
}

Passes::Result Passes::validate(const Share& share, Interrupted interrupted) {
  for (;;) {
    const Report all = agree(attempt_validation(share), interrupted, dev_splitter_, "dev");
    if (all.next_limit == 0)
      return {.interrupted = all.interrupted,
              .loss_sum = all.loss_sum,
              .words = all.words,
              .utterances = all.utterances};
  }
}

// An attempt makes the same sums however far it gets. A lone tower waits for its device just once.
Passes::Report Passes::attempt_training(const Share& share, Index utterances, Position position,
                                        std::vector<std::string>& unsound) {
  const Index rows = std::ssize(share.examples);
  const Tensor results = Tensor::zeros(ctx_, {(Objective::most_terms * rows) + 1});
  std::vector<bool> may_have_no_path(Objective::most_terms);
  const auto run_part = [&](Index begin, Index end) {
    const std::span part = share.examples.subspan(begin, end - begin);
    ctx_.random() = {dropout_seed_, position.step, {}};
    for (const Example& example : part) ctx_.random().utterances.push_back(example.utterance);
    Tape tape(ctx_);
    Index index = 0;
    for (const Objective::Term& term :
         objective_.terms(ctx_, model_.encode(ctx_, share.features->upload(ctx_, begin, end), pass_),
                          labels_of(prepared_.train, part), position.warmth)) {
      const std::vector<float> weights(part.size(), term.weight / static_cast<float>(utterances));
      term.losses.gradient().tensor(ctx_).upload(ctx_, weights.data(), term.losses.bytes());
      results.slice((index * rows) + begin, (index * rows) + end).copy_from(ctx_, term.losses);
      may_have_no_path[index++] = term.may_have_no_path;
    }
    if (end == rows) buckets_.start_during(tape);
    tape.backward();
  };
  Report report{.next_limit = train_splitter_.attempt(share.examples, run_part)};
  finish_sums();
  results.slice(results.elements() - 1, results.elements()).copy_from(ctx_, optimizer_.gradient_norm());

  const std::vector<float> values = results.to_host(ctx_);
  report.gradient_norm = values.back();
  for (Index row = 0; row < rows; ++row) {
    report.loss_sum += values[row];
    for (Index term = 0; term < Objective::most_terms; ++term) {
      const float loss = values[(term * rows) + row];
      const bool excused = may_have_no_path[term] && loss == std::numeric_limits<float>::infinity();
      if (excused || is_sound(loss, share.examples[row])) continue;
      unsound.push_back(prepared_.train.describe(share.examples[row], fmt::format("loss {}", loss)));
      report.unsound = true;
      break;
    }
  }
  return report;
}

void Passes::finish_sums() {
  std::optional<Profile::Span> span;
  if (peers_.size() > 1) span.emplace(ctx_, "summing over towers");
  buckets_.finish();
}

// A likelihood cannot exceed 1, but rounding adds a little with each frame and label.
bool Passes::is_sound(float loss, const Example& example) const {
  const Index steps =
      model_.output_frames(example.samples) + std::ssize(prepared_.train.labels[example.utterance]);
  return std::isfinite(loss) && loss > -1e-4 - (1e-6 * static_cast<double>(steps));
}

Passes::Report Passes::attempt_validation(const Share& share) const {
  double loss_sum = 0;
  ErrorRates errors;
  const auto run_part = [&](Index begin, Index end) {
    const std::span part = share.examples.subspan(begin, end - begin);
    const Sequence encoded = model_.encode(ctx_, share.features->upload(ctx_, begin, end));
    for (const float loss :
         objective_.exact_losses(ctx_, encoded, labels_of(prepared_.dev, part)).to_host(ctx_))
      loss_sum += loss;
    if (!std::isfinite(loss_sum)) return;
    const std::vector<Transcript> transcripts = model_.decode_greedily(ctx_, encoded);
    for (std::size_t row = 0; row < part.size(); ++row)
      errors.add(prepared_.dev.corpus.utterances[part[row].utterance].text, transcripts[row].text);
  };
  const Index next_limit = dev_splitter_.attempt(share.examples, run_part);
  return {.next_limit = next_limit,
          .loss_sum = loss_sum,
          .words = errors.words,
          .utterances = std::ssize(share.examples)};
}

Passes::Report Passes::agree(Report own, Interrupted interrupted, BatchSplitter& splitter,
                             std::string_view role) {
  own.interrupted = interrupted();
  const std::vector<Report> reports = peers_.gather_values(own);
  // Unlike processors round a norm differently, and the replicas must all be clipped alike.
  Report all{.gradient_norm = reports.front().gradient_norm};
  Index shortest = 0;
  for (Index rank = 0; rank < std::ssize(reports); ++rank) {
    const Report& report = reports[rank];
    if (report.next_limit > 0 && (all.next_limit == 0 || report.next_limit < all.next_limit)) {
      all.next_limit = report.next_limit;
      shortest = rank;
    }
    all.interrupted |= report.interrupted;
    all.unsound |= report.unsound;
    all.loss_sum += report.loss_sum;
    all.words += report.words;
    all.utterances += report.utterances;
  }
  if (all.next_limit > 0) {
    splitter.limit(all.next_limit);
    observer_.note(fmt::format("memory is short{}: {} batches now run in parts of up to {} of audio",
                               peers_.size() > 1 ? fmt::format(" on rank {}", shortest) : "", role,
                               duration_of(all.next_limit)));
  }
  return all;
}

BatchSplitter Passes::splitter_for(const Dataset& dataset, Index parts) const {
  return {[this, &dataset](const Example& example) {
            return dataset.describe(example, "this clip of " + duration_of(example.samples));
          },
          parts};
}

std::string Passes::duration_of(Index samples) const {
  return format_duration(static_cast<double>(samples) / model_.front_end().options().sample_rate);
}

}  // namespace asr
