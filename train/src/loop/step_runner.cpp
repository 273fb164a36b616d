#include "loop/step_runner.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/profile.h"
#include "asr/core/units.h"
#include "asr/inference/scoring.h"
#include "distributed/collectives.h"

namespace asr {
namespace {

// An attention decoder is told each utterance's language, which its training labels also have.
SearchHints hints_for(const Dataset& dataset, std::span<const Example> examples, const Model& model) {
  SearchHints hints;
  for (std::size_t i = 0; !dataset.speech.empty() && i < examples.size(); ++i) {
    const double seconds = static_cast<double>(examples[i].samples) / model.sample_rate();
    hints.utterances.push_back({.seconds = seconds,
                                .frames = std::llround(seconds / model.output_frame_seconds()),
                                .language_votes = std::make_shared<std::vector<double>>(),
                                .earlier_language = dataset.speech[examples[i].utterance].language});
  }
  return hints;
}

}  // namespace

StepRunner::StepRunner(Context& ctx, Communicator& peers, const TrainingPlan& plan, const Model& model,
                       const Objective& objective, Optimizer& optimizer, TrainingObserver& observer,
                       ShouldStop should_stop)
    : ctx_(ctx),
      peers_(peers),
      plan_(plan),
      model_(model),
      objective_(objective),
      optimizer_(optimizer),
      observer_(observer),
      should_stop_(should_stop),
      forward_options_{&plan.options.augment, plan.options.recompute},
      dropout_seed_(Random(plan.options.seed).fork("dropout").key()),
      buckets_(peers, model_.parameters()),
      train_splitter_(splitter_for(plan.train, plan.options.micro_batches)),
      dev_splitter_(splitter_for(plan.dev, plan.options.micro_batches)) {
  train_splitter_.limit(plan.micro_batch_samples);
}

std::vector<Labels> StepRunner::labels_of(const Dataset& dataset, std::span<const Example> examples,
                                          std::optional<Index> step) const {
  std::vector<Labels> labels;
  for (const Example& example : examples) {
    const Random random =
        Random(plan_.options.seed).fork("labels").fork(step.value_or(0)).fork(example.utterance);
    labels.push_back(objective_.labels_of(dataset, example, step ? std::optional(random) : std::nullopt));
  }
  return labels;
}

StepRunner::Result StepRunner::train(const Share& share, Index utterances, Position position, Stop stop) {
  for (;; optimizer_.discard_gradients()) {
    std::vector<std::string> invalid_losses;
    const Report all = combine(attempt_training(share, utterances, position, invalid_losses), stop,
                               train_splitter_, "training");
    if (all.next_limit > 0) continue;
    if (all.has_invalid_loss) invalid_losses = all_gather_lists(peers_, invalid_losses);
    return {all.interrupted, all.loss_sum, all.gradient_norm, std::move(invalid_losses)};
  }
}

StepRunner::Result StepRunner::validate(const Share& share, Stop stop) {
  for (;;) {
    const Report all = combine(attempt_validation(share), stop, dev_splitter_, "dev");
    if (all.next_limit == 0)
      return {.interrupted = all.interrupted,
              .loss_sum = all.loss_sum,
              .words = all.words,
              .utterances = all.utterances};
  }
}

// An attempt makes the same all-reduce calls even if it runs out of memory. The losses and the gradient norm
// are downloaded together, so a single replica synchronises with its device only once.
StepRunner::Report StepRunner::attempt_training(const Share& share, Index utterances, Position position,
                                                std::vector<std::string>& invalid_losses) {
  const Index rows = std::ssize(share.examples);
  const Tensor results = Tensor::zeros(ctx_, {(Objective::max_terms * rows) + 1});
  std::vector<bool> may_have_no_path(Objective::max_terms);
  const auto run_part = [&](Index begin, Index end) {
    const std::span part = share.examples.subspan(begin, end - begin);
    ctx_.random() = {dropout_seed_, position.step, {}};
    for (const Example& example : part) ctx_.random().utterances.push_back(example.utterance);
    Tape tape(ctx_);
    Index index = 0;
    for (const Objective::Term& term : objective_.terms(
             ctx_, model_.encode(ctx_, share.features->upload(ctx_, begin, end), forward_options_),
             labels_of(plan_.train, part, position.step), position.warmup_fraction)) {
      const std::vector<float> weights(part.size(), term.weight / static_cast<float>(utterances));
      term.losses.gradient().tensor(ctx_).upload(ctx_, weights.data(), term.losses.bytes());
      results.slice((index * rows) + begin, (index * rows) + end).copy_from(ctx_, term.losses);
      may_have_no_path[index++] = term.may_have_no_path;
    }
    if (end == rows) buckets_.start_during(tape);
    tape.backward();
  };
  Report report{.next_limit = train_splitter_.attempt(share.examples, run_part)};
  wait_all_reduces();
  results.slice(results.elements() - 1, results.elements()).copy_from(ctx_, optimizer_.gradient_norm());

  const std::vector<float> values = results.to_host(ctx_);
  report.gradient_norm = values.back();
  for (Index row = 0; row < rows; ++row) {
    report.loss_sum += values[row];
    for (Index term = 0; term < Objective::max_terms; ++term) {
      const float loss = values[(term * rows) + row];
      const bool excused = may_have_no_path[term] && loss == std::numeric_limits<float>::infinity();
      if (excused || is_valid_loss(loss, share.examples[row])) continue;
      invalid_losses.push_back(plan_.train.describe(share.examples[row], fmt::format("loss {}", loss)));
      report.has_invalid_loss = true;
      break;
    }
  }
  return report;
}

void StepRunner::wait_all_reduces() {
  std::optional<Profile::Span> span;
  if (peers_.size() > 1) span.emplace(ctx_, "all-reduce");
  buckets_.finish();
}

// A negative log-likelihood cannot be below 0, apart from a rounding error that grows with each frame and
// label.
bool StepRunner::is_valid_loss(float loss, const Example& example) const {
  const Index steps =
      model_.output_frames(example.samples) + std::ssize(plan_.train.labels[example.utterance]);
  return std::isfinite(loss) && loss > -1e-4 - (1e-6 * static_cast<double>(steps));
}

StepRunner::Report StepRunner::attempt_validation(const Share& share) const {
  double loss_sum = 0;
  ErrorRates errors;
  const Scoring scoring = standard_scoring(model_.description());
  const auto run_part = [&](Index begin, Index end) {
    const std::span part = share.examples.subspan(begin, end - begin);
    const Sequence encoded = model_.encode(ctx_, share.features->upload(ctx_, begin, end));
    for (const float loss :
         objective_.validation_losses(ctx_, encoded, labels_of(plan_.dev, part)).to_host(ctx_))
      loss_sum += loss;
    if (!std::isfinite(loss_sum)) return;
    const std::vector<Transcript> transcripts =
        model_.decode_greedily(ctx_, encoded, hints_for(plan_.dev, part, model_));
    for (std::size_t row = 0; row < part.size(); ++row)
      errors.add(scoring.reference(plan_.dev.corpus.utterances[part[row].utterance].text),
                 scoring.hypothesis(transcripts[row].text));
  };
  const Index next_limit = dev_splitter_.attempt(share.examples, run_part);
  return {.next_limit = next_limit,
          .loss_sum = loss_sum,
          .words = errors.words,
          .utterances = std::ssize(share.examples)};
}

StepRunner::Report StepRunner::combine(Report own, Stop stop, BatchSplitter& splitter,
                                       std::string_view role) {
  own.interrupted = stop == Stop::on_request && should_stop_();
  const std::vector<Report> reports = peers_.all_gather_values(own);
  // Every replica clips by rank 0's gradient norm, because different processors round the norm differently.
  Report all{.gradient_norm = reports.front().gradient_norm};
  Index shortest = 0;
  for (Index rank = 0; rank < std::ssize(reports); ++rank) {
    const Report& report = reports[rank];
    if (report.next_limit > 0 && (all.next_limit == 0 || report.next_limit < all.next_limit)) {
      all.next_limit = report.next_limit;
      shortest = rank;
    }
    all.interrupted |= report.interrupted;
    all.has_invalid_loss |= report.has_invalid_loss;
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

BatchSplitter StepRunner::splitter_for(const Dataset& dataset, Index parts) const {
  return {[this, &dataset](const Example& example) {
            return dataset.describe(example, "this clip of " + duration_of(example.samples));
          },
          parts};
}

std::string StepRunner::duration_of(Index samples) const {
  return format_duration(static_cast<double>(samples) / model_.front_end().options().sample_rate);
}

}  // namespace asr
