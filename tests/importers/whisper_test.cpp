// Compares an imported Whisper model with the results of fixtures/make_whisper.py.

#include <bit>
#include <nlohmann/json.hpp>

#include "asr/core/tape.h"
#include "asr/inference/search_plan.h"
#include "asr/losses/cross_entropy.h"
#include "asr/models/heads/cached_decoder.h"
#include "asr/models/recognizer.h"
#include "support/edited_model.h"
#include "support/process.h"
#include "support/project.h"
#include "support/weights.h"

namespace asr::test::whisper {
namespace {

using Json = nlohmann::json;
using Matrices = std::vector<std::vector<float>>;

constexpr std::array sample_counts{7000, 32000, 18900};

std::string fixture(const std::string& name = {}) { return stored_file("whisper/" + name); }

Json stored_results() { return Json::parse(read_file(fixture("results.json"))); }

Matrices stored_rows(const std::string& name) {
  const std::string path = fixture("results.safetensors");
  const StoredTensor tensor = SafetensorsFile(path, map_model_file(path)).tensors().at(name);
  Matrices rows(tensor.shape[0], std::vector<float>(tensor.shape[1] * tensor.shape[2]));
  for (Index row = 0; row < std::ssize(rows); ++row)
    tensor.read(row * std::ssize(rows[row]), std::ssize(rows[row]), rows[row].data());
  return rows;
}

Matrices clips() { return fixture_clips(sample_counts); }

struct TinyWhisper {
  explicit TinyWhisper(Precision precision = Precision::f32, const std::string& path = fixture())
      : ctx(tested_device(), strict(precision)), model(ctx, load_model(path)) {}

  const AttentionDecoderHead& head() const { return dynamic_cast<const AttentionDecoderHead&>(model.head()); }

  Matrices features() const {
    Matrices all;
    for (const std::vector<float>& clip : clips()) all.push_back(model.front_end()(clip));
    return all;
  }
  Sequence encode() { return model.encode(ctx, features()); }

  Labels after_german_prefix(const Labels& text) const {
    const ControlTokens& control = head().config().control;
    Labels tokens;
    for (const Index token : {control.start, control.start + 2, control.transcribe, control.no_timestamps})
      tokens.push_back(static_cast<std::int32_t>(token));
    tokens.insert(tokens.end(), text.begin(), text.end());
    return tokens;
  }

  std::vector<Labels> inputs() const {
    std::vector<Labels> rows;
    for (const char* text : {" a cab", " Bad cab, a bee.", " 猫"})
      rows.push_back(after_german_prefix(model.description().vocabulary.encode(text)));
    return rows;
  }

  // Each clip's hypotheses.
  std::vector<std::vector<ScoredPath>> search(SearchOptions options, bool is_one_recording = false) {
    const ModelDescription& about = model.description();
    options.guards = false;
    const SearchPlan plan({about.vocabulary, about.text_rules, 0.02, about.architecture.head}, options);
    SearchHints hints{.prompt = {plan.prompt().begin(), plan.prompt().end()}};
    const auto shared_votes = std::make_shared<std::vector<double>>();
    for (const int count : sample_counts) {
      hints.utterances.push_back({count / 16000.0, count / 320,
                                  is_one_recording ? shared_votes : std::make_shared<std::vector<double>>()});
    }
    const std::unique_ptr<Search> running = head().new_search(plan.options(), plan.words());
    running->set_hints(hints);
    running->advance(ctx, encode(), true);
    return running->results();
  }

  Context ctx;
  Model model;
};

Labels tokens_of(const ScoredPath& result) {
  Labels tokens;
  for (const Emission& emission : result.path) tokens.push_back(emission.symbol);
  return tokens;
}

std::vector<Labels> best_tokens(const std::vector<std::vector<ScoredPath>>& results) {
  std::vector<Labels> rows;
  rows.reserve(results.size());
  for (const std::vector<ScoredPath>& own : results) rows.push_back(tokens_of(own.at(0)));
  return rows;
}

// Rounds a model's weights towards zero, to values that both f16 and bf16 hold, and stores them as `type`.
void store_coarsely(const EditedModel& model, const std::string& type) {
  const std::string path = model.path("model.safetensors");
  Json header;
  std::string data;
  for (const auto& [name, tensor] : SafetensorsFile(path, map_model_file(path)).tensors()) {
    std::vector<float> values(tensor.shape.elements());
    tensor.read(0, std::ssize(values), values.data());
    const std::size_t start = data.size();
    for (const float value : values) {
      const std::uint32_t bits =
          std::abs(value) < 1e-4F ? 0 : std::bit_cast<std::uint32_t>(value) & 0xFFFF0000U;
      const std::uint32_t half =
          bits == 0 ? 0 : ((bits >> 31U) << 15U) | (((bits & 0x7FFFFFFFU) >> 13U) - (112U << 10U));
      const std::uint32_t sixteen = type == "F16" ? half : bits >> 16U;
      data.append(reinterpret_cast<const char*>(type == "F32" ? &bits : &sixteen), type == "F32" ? 4 : 2);
    }
    header[name] = {{"dtype", type},
                    {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                    {"data_offsets", {start, data.size()}}};
  }
  std::string text = header.dump();
  text.append(8 - (text.size() % 8), ' ');
  const std::uint64_t length = text.size();
  model.write("model.safetensors", std::string(reinterpret_cast<const char*>(&length), 8) + text + data);
}

void check_logits_and_gradients(Precision precision, double tolerance) {
  CAPTURE(tolerance);
  // The gradients are loaded as if they were weights, so that the importer gives them asr's names.
  const EditedModel copy(fixture());
  std::filesystem::rename(copy.path("gradients.safetensors"), copy.path("model.safetensors"));
  const StoredModel expected = load_model(copy.path());

  TinyWhisper tiny(precision);
  Context& ctx = tiny.ctx;
  tiny.model.parameters().make_trainable();
  Tape tape(ctx);
  const Sequence logits = tiny.head().forward(ctx, tiny.encode(), tiny.inputs());
  const Matrices ours = to_host_rows(ctx, logits);
  const Matrices theirs = stored_rows("logits");
  for (std::size_t row = 0; row < ours.size(); ++row)
    CHECK(largest_difference(ours[row], std::span(theirs[row]).first(ours[row].size())) < 2 * tolerance);

  std::vector<Labels> labels = tiny.inputs();
  for (Labels& row : labels) {
    row.erase(row.begin());
    row.push_back(tiny.head().end_of_text());
  }
  labels.back()[0] = -1;
  const Tensor losses = cross_entropy_loss(ctx, logits, labels);
  CHECK(largest_difference(losses.to_host(ctx), stored_results()["losses"].get<std::vector<float>>()) <
        2 * tolerance);
  losses.gradient().tensor(ctx).copy_from(ctx, Tensor::from_host(ctx, {3}, std::vector<float>(3, 1)));
  tape.backward();
  for (const Parameter& parameter : tiny.model.parameters()) {
    CAPTURE(parameter.name);
    const std::vector<float> wanted = values_of(expected, parameter.name);
    const double size = largest_difference(wanted, std::vector<float>(wanted.size()));
    CHECK(largest_difference(parameter.value.gradient().tensor(ctx).to_host(ctx), wanted) <
          tolerance * (1 + size));
  }
}

}  // namespace

TEST_CASE("Whisper's features are transformers'", "[whisper]") {
  const Matrices ours = TinyWhisper().features();
  const Matrices theirs = stored_rows("features");
  for (std::size_t row = 0; row < ours.size(); ++row)
    CHECK(largest_difference(ours[row], theirs[row]) < 5e-5);
}

TEST_CASE("Whisper gives transformers' logits, losses and gradients", "[whisper]") {
  check_logits_and_gradients(Precision::f32, 2e-4);
  check_logits_and_gradients(Precision::bf16, 0.15);
}

TEST_CASE("Cached steps give the logits of a whole pass, while rows are dropped, repeated and reordered",
          "[whisper]") {
  for (const auto& [precision, tolerance] : {std::pair(Precision::f32, 1e-4), {Precision::bf16, 0.2}}) {
    TinyWhisper tiny(precision);
    Context& ctx = tiny.ctx;
    const Sequence encoded = tiny.encode();
    CachedDecoder decoder(ctx, tiny.head(), encoded, 4);
    std::vector<std::int32_t> windows{0, 1, 2};
    std::vector<Labels> histories(3);
    decoder.start(windows);
    for (const std::vector<Index>& parents :
         std::vector<std::vector<Index>>{{0, 1, 2}, {2, 0, 0, 1}, {2, 3, 1}, {2, 0}}) {
      decoder.keep(parents);
      const auto [old_windows, old_histories] =
          std::pair(std::exchange(windows, {}), std::exchange(histories, {}));
      Labels tokens;
      for (const Index parent : parents) {
        tokens.push_back(static_cast<std::int32_t>((31 * decoder.position()) + (7 * std::ssize(tokens))));
        windows.push_back(old_windows[parent]);
        histories.emplace_back(old_histories[parent]).push_back(tokens.back());
      }
      const Sequence hidden = decoder.step(Tensor::from_host(ctx, {decoder.rows()}, tokens));
      const std::vector<float> stepped = tiny.head().logits(ctx, hidden).values.to_host(ctx);
      const Index outputs = tiny.head().outputs();
      for (Index row = 0; row < decoder.rows(); ++row) {
        const Sequence window{encoded.values.slice(windows[row], windows[row] + 1), Lengths(ctx, {100})};
        const std::vector<float> whole =
            tiny.head().forward(ctx, window, {&histories[row], 1}).values.to_host(ctx);
        CHECK(largest_difference(std::span(stepped).subspan(row * outputs, outputs),
                                 std::span(whole).last(outputs)) < tolerance);
      }
    }
  }
}

TEST_CASE("Greedy search gives transformers' languages, tokens and times", "[whisper]") {
  const Json theirs = stored_results();
  TinyWhisper tiny;
  const auto detected = tiny.search({});
  CHECK(best_tokens(detected) == theirs["detected"].get<std::vector<Labels>>());
  const auto german = tiny.search({.language = "German"});
  CHECK(best_tokens(german) == theirs["german"].get<std::vector<Labels>>());
  for (std::size_t clip = 0; clip < german.size(); ++clip) {
    CHECK(detected[clip][0].language == theirs["languages"][clip].get<std::string>());
    std::vector<Index> starts;
    for (const Emission& token : german[clip][0].path) starts.push_back(token.first);
    starts.push_back(german[clip][0].path.back().end);
    CHECK(starts == theirs["starts"][clip].get<std::vector<Index>>());
  }
  CHECK(best_tokens(tiny.search({.language = "ja-JP", .translate = true})) ==
        theirs["translated"].get<std::vector<Labels>>());
  CHECK(best_tokens(tiny.search({.language = "en", .prompt = "a  bee\n"})) ==
        theirs["prompted"].get<std::vector<Labels>>());
}

TEST_CASE("The short chunks of one recording share a language", "[whisper]") {
  const auto results = TinyWhisper().search({}, true);
  CHECK(results[0][0].language == results[1][0].language);
  CHECK(results[0][0].language == results[2][0].language);
}

TEST_CASE("Weights that are stored in 16 bits stay so on the CPU, and give the results of their f32 values",
          "[whisper]") {
  const EditedModel wide(fixture());
  store_coarsely(wide, "F32");
  const auto logits_of = [](TinyWhisper& tiny) {
    return tiny.head().forward(tiny.ctx, tiny.encode(), tiny.inputs()).values.to_host(tiny.ctx);
  };
  TinyWhisper expected(Precision::f32, wide.path());
  for (const char* type : {"F16", "BF16"}) {
    CAPTURE(type);
    const EditedModel narrow(fixture());
    store_coarsely(narrow, type);
    TinyWhisper tiny(Precision::f32, narrow.path());
    const auto is_narrow = [](const Parameter& each) { return each.value.dtype() != DType::f32; };
    CHECK(std::ranges::any_of(tiny.model.parameters(), is_narrow) == (tested_device() == Device::cpu()));
    CHECK(logits_of(tiny) == logits_of(expected));
    CHECK(best_tokens(tiny.search({})) == best_tokens(expected.search({})));

    tiny.model.save(tiny.ctx, narrow.path("saved.safetensors"));
    const std::string name = "layers.3.feed_forward.inner.weight";
    CHECK(values_of(load_model(narrow.path("saved.safetensors")), name) ==
          values_of(load_model(wide.path()), name));
    tiny.model.parameters().make_trainable();
    CHECK(std::ranges::none_of(tiny.model.parameters(), is_narrow));
    CHECK(logits_of(tiny) == logits_of(expected));
  }
}

TEST_CASE("Beam search ranks distinct texts by the log-probabilities of a whole pass", "[whisper]") {
  TinyWhisper tiny;
  const auto results = tiny.search({.beam = 3, .n_best = 3, .language = "de"});
  const Sequence encoded = tiny.encode();
  const std::int32_t end = tiny.head().end_of_text();
  for (Index clip = 0; clip < std::ssize(results); ++clip) {
    REQUIRE(results[clip].size() >= 3);
    double previous_mean = 0;
    std::set<Labels> texts;
    for (const ScoredPath& result : results[clip]) {
      const Labels tokens = tokens_of(result);
      const std::vector<Labels> inputs{tiny.after_german_prefix(tokens)};
      const std::vector<float> logits =
          tiny.head()
              .forward(tiny.ctx, {encoded.values.slice(clip, clip + 1), Lengths(tiny.ctx, {100})}, inputs)
              .values.to_host(tiny.ctx);
      for (std::size_t step = 0; step < tokens.size(); ++step) {
        const float* row = &logits[(3 + step) * tiny.head().outputs()];
        double sum = 0;  // The fixture suppresses the first 40 tokens, and at first the end of the text.
        for (Index token = 40; token < end + (step > 0 ? 1 : 0); ++token) sum += std::exp(row[token]);
        CHECK(std::abs(result.path[step].log_probability - (row[tokens[step]] - std::log(sum))) < 1e-3);
      }
      const double mean = result.score / static_cast<double>(tokens.size() + 1);
      CHECK(mean <= std::exchange(previous_mean, mean));
      texts.insert(tokens);
    }
    CHECK(texts.size() > 1);
  }
}

TEST_CASE("Whisper's tokenizer encodes as the original does, from either form of its files", "[whisper]") {
  const EditedModel older(fixture());
  const Json tokenizer = Json::parse(read_file(fixture("tokenizer.json")));
  std::filesystem::remove(older.path("tokenizer.json"));
  Json added;
  for (const Json& token : tokenizer["added_tokens"])
    added[token["content"].get<std::string>()] = token["id"];
  std::string merges = "#version: 0.2\r\n";
  for (const Json& pair : tokenizer["model"]["merges"])
    merges += pair[0].get<std::string>() + " " + pair[1].get<std::string>() + "\r\n";
  older.write("vocab.json", tokenizer["model"]["vocab"].dump());
  older.write("added_tokens.json", added.dump());
  older.write("merges.txt", merges);
  const Json encodings = stored_results()["encodings"];
  for (const std::string& path : {fixture(), older.path()}) {
    const Vocabulary vocabulary = load_model(path).description.vocabulary;
    for (const auto& [text, ids] : encodings.get<std::map<std::string, Labels>>()) {
      CHECK(vocabulary.encode(text) == ids);
      std::string spelt;
      for (const std::int32_t id : ids) spelt += vocabulary.spellings().at(id);
      CHECK(spelt == text);
    }
  }
  older.write("merges.txt", "#version: 0.2\na b c\n");
  CHECK(error_of([&] { load_model(older.path()); }) == Mentions{"merges.txt:2", "two tokens"});
}

TEST_CASE("A Whisper model's unsupported or inconsistent settings are refused by name", "[whisper]") {
  const auto error_with = [](const std::string& file, const std::string& pointer, const Json& value) {
    const EditedModel copy(fixture());
    copy.set(file, pointer, value);
    return error_of([&] { load_model(copy.path()); });
  };
  CHECK(error_with("config.json", "/decoder_layers", 1) == Mentions{"decoder.layers.1"});
  CHECK(error_with("config.json", "/scale_embedding", true) == Mentions{"scale_embedding"});
  CHECK(error_with("config.json", "/eos_token_id", 7) == Mentions{"eos_token_id", "tokenizer"});
  CHECK(error_with("preprocessor_config.json", "/chunk_length", 30) == Mentions{"chunk_length"});
  CHECK(error_with("preprocessor_config.json", "/feature_size", 80) == Mentions{"feature_size"});
  CHECK(error_with("generation_config.json", "/language", "welsh") == Mentions{"language", "welsh"});
  CHECK(error_with("tokenizer.json", "/added_tokens/12/content", "word") == Mentions{"added token", "word"});
  CHECK(error_with("tokenizer.json", "/model/merges/0/1", "zz") == Mentions{"merges", "zz"});
}

TEST_CASE("A Whisper fine-tune keeps its language and its task, and may suppress nothing", "[whisper]") {
  const EditedModel tuned(fixture());
  const std::string file = "generation_config.json";
  tuned.set(file, "/forced_decoder_ids", Json::array({{1, TinyWhisper().head().config().control.start + 3}}));
  tuned.set(file, "/task", "translate");
  const auto results = TinyWhisper(Precision::f32, tuned.path()).search({});
  CHECK(best_tokens(results) == stored_results()["translated"].get<std::vector<Labels>>());
  CHECK(results[0][0].language == "ja");
  tuned.set(file, "/language", "<|de|>");
  tuned.set(file, "/suppress_tokens", Json::array());
  tuned.set(file, "/alignment_heads", nullptr);
  TinyWhisper german(Precision::f32, tuned.path());
  CHECK(german.search({})[1][0].language == "de");
  CHECK(german.head().config().alignment_heads == std::vector<Index>{2, 3});
}

TEST_CASE("An option that a model cannot honour is refused by name", "[whisper]") {
  Context ctx(tested_device());
  const auto setting_refused = [&](const std::string& model, const SearchOptions& options) -> std::string {
    try {
      const Recognizer recognizer(ctx, model, options);
    } catch (const Error& error) {
      return std::string(error.setting());
    }
    return "none";
  };
  CHECK(setting_refused(fixture(), {.language = "fr"}) == "language");
  CHECK(setting_refused(fixture(), {.prompt = std::string(12, 'z')}) == "prompt");
  const std::string parakeet = stored_file("parakeet/tdt");
  CHECK(setting_refused(parakeet, {.language = "de"}) == "language");
  CHECK(setting_refused(parakeet, {.translate = true}) == "translate");
  CHECK(setting_refused(parakeet, {.prompt = "a"}) == "prompt");
  const EditedModel english(fixture());
  english.set("generation_config.json", "/is_multilingual", false);
  CHECK(setting_refused(english.path(), {.language = "English"}) == "none");
  CHECK(setting_refused(english.path(), {.language = "de"}) == "language");
  CHECK(setting_refused(english.path(), {.translate = true}) == "translate");
  CHECK_FALSE(Recognizer(ctx, fixture()).can_stream());
}

TEST_CASE("A converted Whisper model gives the same tokens", "[whisper]") {
  const Scratch folder;
  const std::string path = folder / "model.safetensors";
  REQUIRE(Program({"convert", fixture(), "--out", path}).wait().status == 0);
  TinyWhisper converted(Precision::f32, path);
  CHECK(converted.model.description().to_metadata() == load_model(fixture()).description.to_metadata());
  CHECK(best_tokens(converted.search({.language = "en", .prompt = "a bee"})) ==
        stored_results()["prompted"].get<std::vector<Labels>>());
}

TEST_CASE("asr decode cuts a recording to Whisper's window, and gives its language and segments",
          "[whisper]") {
  const Scratch folder;
  std::vector<float> samples;
  for (const std::vector<float>& clip : clips()) {
    samples.insert(samples.end(), clip.begin(), clip.end());
    samples.insert(samples.end(), 6000, 0);
  }
  const Outcome outcome =
      Program({"decode", "--model", fixture(), "--device", to_string(tested_device()), "--language", "de",
               "--no-guards", "--format", "json", folder.write("long.wav", wav_bytes(samples))})
          .wait();
  REQUIRE(outcome.status == 0);
  const Json result = Json::parse(outcome.out);
  CHECK(result["language"] == "de");
  CHECK(result["segments"].front()["start"] == result["words"].front()["start"]);
  CHECK(result["words"].back()["end"] > 3.2);
  CHECK(result["words"].back()["end"] <= result["duration"]);
}

}  // namespace asr::test::whisper
