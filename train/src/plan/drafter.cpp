#include "plan/drafter.h"

#include <fmt/format.h>

#include "asr/core/output_file.h"
#include "asr/core/stopwatch.h"
#include "asr/core/units.h"
#include "asr/core/utf8.h"
#include "asr/inference/manifest_audio.h"
#include "asr/inference/recognizer_access.h"
#include "distributed/collectives.h"

namespace asr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Draft, text, language, start, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SpeechSpan, start, end, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Segmentation, spans, words, kept_words, speech_seconds,
                                   kept_speech_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Drafter::Cut, segmentation, fault)

namespace {

std::string dumped(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Drafter::Drafter(Context& ctx, Communicator& peers, const StoredModel& model, std::string language,
                 std::filesystem::path file, TrainingObserver& observer)
    : ctx_(ctx),
      peers_(peers),
      model_(model),
      language_(std::move(language)),
      file_(std::move(file)),
      observer_(observer) {
  header_ = {{"format", "asr-drafts"},
             {"version", 1},
             {"model", as_utf8(std::filesystem::canonical(model.file.path()).string())},
             {"language", language_}};
  std::error_code absent;
  const bool has_file = peers.is_leader() && std::filesystem::exists(file_, absent);
  nlohmann::json stored =
      nlohmann::json::parse(peers.broadcast(has_file ? read_file(file_) : ""), nullptr, false);
  // The file is only a cache, so one that is damaged or of another model is made again.
  if (!stored.is_object() ||
      stored["checksum"] != checksum_of(std::array<std::string_view, 1>{dumped(stored["results"])}))
    return;
  if (peers.broadcast(stored["header"] == header_ ? "same" : "") == "same")
    results_ = std::move(stored["results"]);
}

const Recognizer& Drafter::recognizer() {
  if (!recognizer_) {
    // Without its origin, a hub model is not saved in int8 again.
    recognizer_ = RecognizerAccess::open({&ctx_, [](const Context*) {}}, {model_.file, model_.description},
                                         {.beam = 1, .bundled_language_model = false, .language = language_},
                                         {.max_contexts = 1, .downloads = observer_.download_progress()});
  }
  return *recognizer_;
}

void Drafter::save() const {
  if (!peers_.is_leader()) return;
  const std::string checksum = checksum_of(std::array<std::string_view, 1>{dumped(results_)});
  replace_file(file_, dumped({{"header", header_}, {"results", results_}, {"checksum", checksum}}));
}

// The work is done in rounds of limited size, so that no replica waits for another until the timeout.
std::vector<nlohmann::json> Drafter::look_up(Rows rows, std::span<const std::string> keys,
                                             std::string_view activity, Work work) {
  constexpr double round_seconds = 300;
  const double rate = model_.description.architecture.features.sample_rate;
  std::vector<std::size_t> missing;
  double total_seconds = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (results_.contains(keys[i])) continue;
    missing.push_back(i);
    total_seconds += static_cast<double>(rows[i]->measured.samples) / rate;
  }
  if (!missing.empty())
    observer_.note(fmt::format("{}: {} rows, {}", activity, missing.size(), format_duration(total_seconds)));
  Stopwatch since_save;
  for (std::size_t done = 0; done < missing.size();) {
    observer_.preparing();
    std::vector<const Utterance*> own;
    for (std::size_t rank = 0, next = done; std::cmp_less(rank, peers_.size()); ++rank) {
      for (double seconds = 0; seconds < round_seconds && next < missing.size(); ++next) {
        const Utterance* row = rows[missing[next]];
        seconds += std::max(static_cast<double>(row->measured.samples) / rate, 3.0);
        if (std::cmp_equal(rank, peers_.rank())) own.push_back(row);
      }
    }
    std::vector<std::string> found;
    if (!own.empty()) std::ranges::transform(work(own), std::back_inserter(found), dumped);
    for (const std::string& result : all_gather_lists(peers_, found))
      results_[keys[missing[done++]]] = nlohmann::json::parse(result);
    if (done < missing.size() && since_save.seconds() < 60) continue;
    save();
    since_save.lap();
    if (done < missing.size())
      observer_.note(fmt::format("{}: {} of {} rows are done", activity, done, missing.size()));
  }
  std::vector<nlohmann::json> all;
  for (const std::string& key : keys) all.push_back(results_.at(key));
  return all;
}

std::vector<Draft> Drafter::transcribe(Rows rows) {
  // Audio decoders round differently on other processors, so a row is known by its line, its length and its
  // words, which restyling leaves alone.
  const TextRules bare{.punctuation = ""};
  std::vector<std::string> keys;
  for (const Utterance* row : rows)
    keys.push_back(checksum_of(std::array<std::string_view, 1>{
        fmt::format("draft {} {} {} {} {}", row->place.line, row->excerpt.start, row->excerpt.channel,
                    row->measured.samples, bare.normalize(row->text))}));
  const auto work = [&](Rows part) {
    std::vector<AudioInput> audio;
    for (const Utterance* row : part) audio.push_back(audio_of(*row));
    std::vector<nlohmann::json> drafts;
    recognizer().transcribe_each(audio, [&](std::size_t, const Recognition& result) {
      const Transcript& heard = result.transcript;
      drafts.emplace_back(heard.words.empty() ? Draft()
                                              : Draft{heard.text, heard.language, heard.words.front().start,
                                                      heard.words.back().end});
    });
    return drafts;
  };
  return nlohmann::json(look_up(rows, keys, "transcribing with the starting model", work))
      .get<std::vector<Draft>>();
}

std::vector<Drafter::Cut> Drafter::segment(Rows rows, double max_seconds) {
  std::vector<std::string> keys;
  for (const Utterance* row : rows)
    keys.push_back(checksum_of(std::array<std::string_view, 1>{
        fmt::format("spans {} {} {} {} {}", max_seconds, row->excerpt.start, row->excerpt.channel,
                    row->measured.samples, row->text)}));
  const auto work = [&](Rows part) {
    const Recognizer& aligner = recognizer();
    std::vector<nlohmann::json> cuts;
    for (const Utterance* row : part) {
      try {
        cuts.emplace_back(Cut{segment_row(aligner, *row, max_seconds)});
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::out_of_memory) throw;
        cuts.emplace_back(Cut{.fault = error.what()});
      }
    }
    return cuts;
  };
  auto cuts = nlohmann::json(look_up(rows, keys, "aligning long recordings with their text", work))
                  .get<std::vector<Cut>>();
  // A row that gave nothing is tried again at the next start, by when its recording may have been replaced.
  std::size_t forgotten = 0;
  for (std::size_t i = 0; i < cuts.size(); ++i)
    forgotten += cuts[i].segmentation.spans.empty() ? results_.erase(keys[i]) : 0;
  if (forgotten > 0) save();
  return cuts;
}

}  // namespace asr
