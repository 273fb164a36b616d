// Tests on the shared corpus of awkward real-world recordings, manifests and alphabets. Its language models
// are tested in kenlm_files_test.cpp.

#include <nlohmann/json.hpp>

#include "asr/core/child_process.h"
#include "asr/data/audio.h"
#include "asr/data/audio_stream.h"
#include "asr/data/manifest.h"
#include "support/catch.h"
#include "support/expected.h"
#include "support/process.h"
#include "support/sounds.h"

namespace asr::test {
namespace {

using Json = nlohmann::json;

std::string input(const std::string& name) { return shared("inputs/" + name); }

struct Row {
  std::string text;
  std::vector<float> samples;
};

// Returns the rows that a JSON report of `asr check` kept, with their audio, sorted by transcript.
std::vector<Row> kept_rows(const Json& report) {
  std::vector<Row> rows;
  for (const Json& kept : report.at("kept")) {
    const double start = kept.value("offset", 0.0);
    const Excerpt excerpt{start, start + kept.at("duration").get<double>()};
    rows.push_back(
        {kept.at("text"), AudioStream(kept.at("audio").get<std::string>(), 16000, excerpt).read_rest()});
  }
  std::ranges::sort(rows, {}, &Row::text);
  return rows;
}

void check_same_rows(const Outcome& outcome, const Outcome& reference) {
  const std::vector<Row> rows = kept_rows(Json::parse(outcome.out));
  const std::vector<Row> wanted = kept_rows(Json::parse(reference.out));
  REQUIRE(wanted.size() >= 6);
  REQUIRE(rows.size() == wanted.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    CHECK(rows[i].text == wanted[i].text);
    CHECK(rows[i].samples.size() == wanted[i].samples.size());
    CHECK(best_correlation(rows[i].samples, wanted[i].samples) > 0.98);
  }
}

Outcome train_a_step(const std::string& manifest, const std::string& alphabet) {
  const Scratch folder;
  return run_asr({"train", "--train", manifest, "--dev", input("manifests/same/reference.csv"), "--alphabet",
                  alphabet, "--arch", stored_file("tones-network.toml"), "--max-steps", "1", "--out",
                  folder / "run"});
}

// Writes a manifest with the given clip and the six rows of the reference manifest.
std::string manifest_with(const Scratch& folder, const std::string& clip) {
  std::string text = "wav_filename,transcript\n" + clip + ",yes\n";
  for (const Utterance& row : read_manifest(input("manifests/same/reference.csv")).utterances)
    text += row.audio + "," + row.text + "\n";
  return folder.write("list.csv", text);
}

}  // namespace

TEST_CASE("Every kind of case in the corpus of awkward inputs is covered by a test", "[shared]") {
  std::size_t covered = 0;
  for (const char* kind :
       {"audio/same/", "audio/bad/", "manifests/same/", "manifests/bad/", "manifests/alphabets/", "lm/"}) {
    CHECK_FALSE(expected_cases(kind).empty());
    covered += expected_cases(kind).size();
  }
  CHECK(covered == expected_cases("").size());
}

TEST_CASE("Audio in every common format decodes to the reference samples, up to its end", "[shared]") {
  constexpr long most_delay = 1200;  // An MP3 without a Xing header does not state its encoder delay.
  for (const ExpectedCase& each : expected_cases("audio/same/")) {
    INFO(each.path);
    const std::vector<float> reference = read_audio(input(each.same_as), 16000);
    const std::vector<float> samples = read_audio(each.file(), 16000);
    const long silence = each.path.find("after_10_minutes") != std::string::npos ? 600 * 16000 : 0;
    const long spare = std::ssize(samples) - silence - std::ssize(reference);
    REQUIRE((spare >= 0 && spare <= most_delay));
    // The halves are compared separately, because a concatenated file may shift in time at the join.
    const long half = std::ssize(reference) / 2;
    for (const long start : {0L, half})
      CHECK(best_correlation(samples, std::span(reference).subspan(start, half), silence + start, spare) >
            0.97);
    CHECK(best_correlation(samples, std::span(reference).first(half), silence + half, 50) < 0.5);
  }
}

TEST_CASE("Bad audio files are refused or skipped, with the reason", "[shared]") {
  const Scratch folder;
  for (const ExpectedCase& each : expected_cases("audio/bad/")) {
    std::optional<Variable> without_ffmpeg;
    if (each.note == "unsupported container") {
      if (find_program("ffmpeg")) CHECK(read_audio(each.file(), 16000).size() >= 25600);
      without_ffmpeg.emplace("PATH", "");
    }
    const Outcome decoded = run_asr({"decode", "--model", stored_file("model-v1.safetensors"), each.file()});
    const Outcome trained = train_a_step(manifest_with(folder, each.file()), input("manifests/alphabet.txt"));
    INFO(each.path + "\n" + decoded.err + trained.err);
    CHECK(decoded.status == (each.outcome == "error" ? 1 : 0));
    CHECK((each.outcome == "error" ? each.is_named_by(decoded.err) : decoded.out == "\n"));
    CHECK(trained.status == 0);
    CHECK(trained.err == Mentions{"train: 6 utterances", "1 skipped"});
    const std::size_t skip = trained.err.find("skipping ");
    CHECK(each.is_named_by(trained.err.substr(skip, trained.err.find('\n', skip) - skip)));
  }
}

TEST_CASE("Awkward manifests and alphabets give the reference rows, or an error that explains the fault",
          "[shared]") {
  const std::string six_rows = input("manifests/same/reference.csv");
  for (const ExpectedCase& each : expected_cases("manifests/")) {
    const bool is_alphabet = each.path.starts_with("manifests/alphabets/");
    const bool umlaut = each.note.find("with_umlaut") != std::string::npos;
    const std::string usual =
        input(umlaut ? "manifests/alphabets/with_umlaut.txt" : "manifests/alphabet.txt");
    const std::string manifest = is_alphabet ? six_rows : each.file();
    const std::string alphabet = is_alphabet ? each.file() : usual;
    const Outcome checked = run_asr({"check", manifest, "--alphabet", alphabet, "--json"});
    const Outcome trained = train_a_step(manifest, alphabet);
    INFO(each.path + "\n" + checked.err + trained.err);

    // The corpus allows a reader to open the files named in Kaldi's pipe commands, instead of failing.
    const bool read_directly = each.path.ends_with("kaldi_pipes");
    if (each.outcome == "error" && !read_directly) {
      for (const Outcome& outcome : {checked, trained}) {
        CHECK(outcome.status == 1);
        CHECK(each.is_named_by(outcome.err.substr(outcome.err.find("asr: "))));
      }
      continue;
    }
    REQUIRE(checked.status == 0);
    CHECK(trained.status == 0);
    const std::string reference = is_alphabet || read_directly ? six_rows : input(each.same_as);
    check_same_rows(checked, run_asr({"check", reference, "--alphabet", usual, "--json"}));
    const bool skips = each.outcome == "skip-with-reason";
    CHECK(Json::parse(checked.out).at("skipped").size() == (skips ? 1 : 0));
    if (!skips) continue;
    const std::size_t skip = trained.err.find("skipping ");
    CHECK(each.is_named_by(trained.err.substr(skip, trained.err.find('\n', skip) - skip)));
    CHECK(trained.err == Mentions{"train: 6 utterances", "1 skipped"});
  }
}

}  // namespace asr::test
