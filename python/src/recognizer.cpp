#include "asr/models/recognizer.h"

#include "asr/core/check.h"
#include "asr/core/precision.h"
#include "asr/inference/device_choice.h"
#include "asr/inference/evaluation.h"
#include "asr/inference/transcript_formats.h"
#include "asr/inference/utterances.h"
#include "background.h"
#include "options/default_model.h"

namespace asr::python {
namespace {

using Samples = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// An input, with the Python object whose memory it views.
struct Audio {
  AudioInput input;
  nb::object bytes;
  Samples samples;
};

// A transcript as the command line's JSON line, SRT file and WebVTT file.
using FormattedTranscript = std::tuple<std::string, std::string, std::string>;

FormattedTranscript formatted(const Transcript& transcript, double seconds) {
  const std::vector<Cue> cues = cues_of(transcript.words, seconds);
  Index count = 0;
  return {to_json_line({}, seconds, transcript), to_srt(cues, count), vtt_header + to_vtt_cues(cues)};
}

struct Model {
  Recognizer recognizer;
  std::string device;
  bool is_default = false;  // The default model knows its languages without being told one.
};

SearchOptions search_options(const nb::dict& given,
                             const std::shared_ptr<const LanguageModel>& open_lm = {}) {
  SearchOptions search{.beam = nb::cast<int>(given["beam"]),
                       .lm_weight = nb::cast<std::optional<double>>(given["lm_weight"]),
                       .word_bonus = nb::cast<std::optional<double>>(given["word_bonus"]),
                       .scorer_alphabet = nb::cast<std::filesystem::path>(given["alphabet"]),
                       .n_best = nb::cast<int>(given["n_best"]),
                       .language = nb::cast<std::string>(given["language"]),
                       .translate = nb::cast<bool>(given["translate"]),
                       .prompt = nb::cast<std::string>(given["prompt"]),
                       .guards = nb::cast<bool>(given["guards"])};
  for (auto& [text, boost] :
       nb::cast<std::vector<std::pair<std::string, std::optional<double>>>>(given["hot_words"]))
    search.hot_words.push_back({std::move(text), boost});
  if (const auto lm = nb::cast<std::filesystem::path>(given["lm"]); !lm.empty()) {
    const nb::gil_scoped_release released;
    search.bundled_language_model = false;
    if (lm != "none") search.language_model = open_lm ? open_lm : open_language_model(lm);
  }
  return search;
}

SearchOptions for_default_model(SearchOptions search) {
  if (app::is_default_model(app::choose_default_model(search.language, false, false)))
    search.language.clear();
  return search;
}

Model open_model(const std::optional<std::filesystem::path>& given, const std::string& device, int threads,
                 const std::string& precision, const nb::dict& options) {
  const SearchOptions search = search_options(options);
  const std::string name =
      given ? given->string()
            : app::choose_default_model(search.language, search.translate, !search.prompt.empty());
  const bool is_default = app::is_default_model(name);
  const ContextOptions settings{.threads = threads, .precision = parse_precision(precision)};
  std::unique_ptr<Model> model;
  Background background;
  background.run([&] {
    const std::shared_ptr<Context> ctx = device == "auto"
                                             ? open_best_device(settings).ctx
                                             : std::make_unique<Context>(named_device(device), settings);
    if (app::needs_first_download(name)) app::announce_default_model(name);
    model = std::make_unique<Model>(Recognizer(ctx, name, is_default ? for_default_model(search) : search,
                                               {.downloads = background.downloads()}),
                                    to_string(ctx->device()), is_default);
  });
  return std::move(*model);
}

Model with_search(const Model& model, const nb::dict& options, bool keeps_lm) {
  const SearchOptions search =
      search_options(options, keeps_lm ? model.recognizer.search().language_model : nullptr);
  const nb::gil_scoped_release released;
  return {model.recognizer.with_search(model.is_default ? for_default_model(search) : search), model.device,
          model.is_default};
}

// Each entry of the result is a `FormattedTranscript` or an exception. With `stops_at_error`, the first error
// is raised instead.
nb::list transcribe(const Model& model, const std::vector<Audio>& recordings, bool splits_channels,
                    int channel, bool stops_at_error, nb::handle progress) {
  std::vector<AudioInput> inputs;
  inputs.reserve(recordings.size());
  for (const Audio& audio : recordings) inputs.push_back(audio.input);
  std::vector<std::pair<FormattedTranscript, std::exception_ptr>> results;
  const auto keep = [&](std::size_t, const Recognition& result) {
    if (result.error && stops_at_error) std::rethrow_exception(result.error);
    results.emplace_back(formatted(result.transcript, result.seconds), result.error);
  };
  Background background;
  background.run([&] {
    model.recognizer.transcribe_each(inputs, keep,
                                     {.stop = background.stop(),
                                      .channels = {splits_channels, channel},
                                      .on_progress = background.reporting_to(progress)});
  });
  nb::list list;
  for (const auto& [texts, error] : results) {
    try {
      if (error) std::rethrow_exception(error);
      list.append(texts);
    } catch (const Error& caught) {
      list.append(to_exception(caught));
    }
  }
  return list;
}

FormattedTranscript align(const Model& model, const Audio& audio, const std::string& text,
                          nb::handle progress) {
  Recognition result;
  Background background;
  background.run([&] {
    result = model.recognizer.align(
        audio.input, text, {.stop = background.stop(), .on_progress = background.reporting_to(progress)});
  });
  return formatted(result.transcript, result.seconds);
}

nb::dict evaluate_manifests(const Model& model, const std::vector<std::string>& manifests,
                            const std::string& scoring, nb::handle progress) {
  Evaluation evaluation;
  std::vector<std::string> skipped;
  Background background;
  background.run([&] {
    const Manifest rows = read_manifests(manifests, Wanted::both, "test");
    for (const SkippedRow& row : rows.skipped) skipped.push_back(rows.describe(row));
    const auto skip = [&](const Utterance& row, const Error& error) {
      skipped.push_back(rows.describe({row.place, error.what()}));
    };
    evaluation = evaluate(model.recognizer, rows, skip,
                          {.scoring = named_scoring(scoring, background.downloads()),
                           .on_progress = background.reporting_to(progress),
                           .stop = background.stop()});
  });
  nb::list rows;
  for (const Evaluation::Row& row : evaluation.rows)
    rows.append(nb::make_tuple(to_str(row.input.audio), to_str(row.input.text), to_str(row.hypothesis),
                               row.words.total()));
  nb::list reasons;
  for (const std::string& reason : skipped) reasons.append(to_str(reason));
  const Edits& words = evaluation.errors.words;
  nb::dict result;
  result["wer"] = words.rate();
  result["cer"] = evaluation.errors.characters.rate();
  result["words"] = words.reference_length;
  result["substitutions"] = words.substitutions;
  result["deletions"] = words.deletions;
  result["insertions"] = words.insertions;
  result["rows"] = rows;
  result["skipped"] = reasons;
  return result;
}

// Python's `Stream` has a lock. Utterances are kept here until they are taken, so that Ctrl-C loses none.
struct LiveStream {
  Stream stream;
  std::vector<Transcript> ended;

  void feed(const Samples& samples) {
    constexpr std::size_t block = 16000;
    Background background;
    background.run([&] {
      for (std::size_t at = 0; at < samples.size() && !background.stop().stop_requested(); at += block)
        std::ranges::move(stream.feed({samples.data() + at, std::min(block, samples.size() - at)}),
                          std::back_inserter(ended));
    });
  }

  std::vector<FormattedTranscript> take() {
    std::vector<FormattedTranscript> all;
    for (const Transcript& utterance : std::exchange(ended, {}))
      all.push_back(formatted(utterance, stream.seconds()));
    return all;
  }

  FormattedTranscript partial() const {
    Transcript transcript;
    Background().run([&] { transcript = stream.partial(); });
    return formatted(transcript, stream.seconds());
  }

  FormattedTranscript finish() {
    Background().run([&] { ended.push_back(stream.finish()); });
    return formatted(joined_utterances(std::exchange(ended, {})), stream.seconds());
  }
};

void bind_audio(nb::module_& module) {
  nb::class_<Audio>(module, "Audio")
      .def_static("file", [](const std::filesystem::path& path) { return Audio{AudioInput::file(path)}; })
      .def_static("contents",
                  [](const nb::bytes& bytes, const std::string& name) {
                    return Audio{AudioInput::bytes({bytes.c_str(), bytes.size()}, name), bytes};
                  })
      .def_static("samples", [](const Samples& samples, int sample_rate, const std::string& name) {
        return Audio{AudioInput::samples({samples.data(), samples.size()}, sample_rate, name), {}, samples};
      });
}

}  // namespace

void bind_recognizer(nb::module_& module) {
  const auto any = [] { return nb::arg(); };
  const auto progress = nb::arg("progress").none();
  bind_audio(module);
  nb::class_<LiveStream>(module, "Stream")
      .def("feed", &LiveStream::feed)
      .def("take", &LiveStream::take)
      .def("partial", &LiveStream::partial)
      .def("finish", &LiveStream::finish);
  nb::class_<Model>(module, "Model")
      .def_static("open", open_model, nb::arg("model").none(), any(), any(), any(), any())
      .def("with_search", with_search)
      .def("transcribe", transcribe, any(), any(), any(), any(), progress)
      .def("align", align, any(), any(), progress)
      .def("evaluate", evaluate_manifests, any(), any(), progress)
      .def("stream",
           [](const Model& model, int sample_rate, double pause, bool whole_utterances) {
             return LiveStream{model.recognizer.stream({sample_rate, pause, whole_utterances})};
           })
      .def_ro("device", &Model::device)
      .def_prop_ro("sample_rate", [](const Model& model) { return model.recognizer.sample_rate(); })
      .def_prop_ro("can_stream", [](const Model& model) { return model.recognizer.can_stream(); })
      .def_prop_ro("notes", [](const Model& model) {
        nb::list notes;
        for (const std::string& note : model.recognizer.notes()) notes.append(to_str(note));
        return notes;
      });
}

}  // namespace asr::python
