// Tests of the Common Voice, NeMo, Kaldi and LibriSpeech manifest formats, and of resolving their audio
// paths.

#include "asr/data/manifest.h"
#include "support/catch.h"
#include "support/files.h"

namespace asr::test {
namespace {

using Strings = std::vector<std::string>;

Strings each(const Manifest& manifest, std::string Utterance::* field) {
  Strings values;
  values.reserve(manifest.utterances.size());
  for (const Utterance& utterance : manifest.utterances) values.push_back(utterance.*field);
  return values;
}

std::string skips(const Manifest& manifest) {
  std::string lines;
  for (const SkippedRow& row : manifest.skipped) lines += manifest.describe(row) + "\n";
  return lines;
}

}  // namespace

TEST_CASE("Common Voice manifests of every release are read unmodified", "[manifest]") {
  const Scratch folder;
  const Strings clips{folder.write("clips/a.mp3", ""), folder.write("clips/b.mp3", "")};
  for (const char* form : {
           "filename,text,up_votes,down_votes,duration\nclips/a.mp3,\"\"\"One\",2,0,\nclips/"
           "b.mp3,\"two\"\"\",2,0,\n",
           "client_id\tpath\tsentence\tup_votes\tdown_votes\tage\nx\ta\t\"One\t2\t0\t\nx\tb\ttwo\"\t2\t0\t\n",
           "client_id\tpath\tsentence_id\tsentence\tsentence_domain\tup_votes\n"
           "x\ta.mp3\t1\t\"One\t\t2\nx\tb.mp3\t2\t\"two\"\"\"\t\t2\n",
       }) {
    CAPTURE(form);
    const Manifest manifest = read_manifest(folder.write("train.tsv", form));
    CHECK(each(manifest, &Utterance::audio) == clips);
    CHECK(each(manifest, &Utterance::text) == Strings{"\"One", "two\""});
  }
  const Manifest broken = read_manifest(folder.write(
      "dev.tsv", "client_id\tpath\tsentence\tup_votes\nx\ta.mp3\tOne and\nthen\t2\nx\tb.mp3\ttwo\t2\n"));
  CHECK(each(broken, &Utterance::text) == Strings{"two"});
  CHECK(skips(broken) == Mentions{"dev.tsv:2", "dev.tsv:3"});
  CHECK(error_of([&] { read_manifest(folder / ""); }) == Mentions{"such as", "train.tsv"});
}

TEST_CASE("NeMo manifests are read from JSON Lines or a JSON array, with their offsets", "[manifest]") {
  const Scratch folder;
  const Strings objects{
      R"({"audio_filepath": "talk.wav", "duration": 1.5, "text": "a \"}\\"})",
      R"({"audio_filepath": "talk.wav", "offset": "1.5", "duration": 2, "text": "caf\u00e9"})",
      R"({"audio_filepath": "own.wav", "duration": 1, "text": "c", "more": {"text": NaN}})",
      R"({"audio_filepath": "talk.wav", "offset": -1, "text": "d"})",
      R"({"audio_filepath": "own.wav", "text": 5})"};
  for (const auto& [open, between, close] :
       {std::array{"", "\n", ""}, {"[", ",\n", "]"}, {"[", ", ", "]\n# made by a script"}}) {
    std::string text = open;
    for (const std::string& object : objects) text += object + (&object == &objects.back() ? close : between);
    const Manifest manifest = read_manifest(folder.write("list.json", text));
    REQUIRE(each(manifest, &Utterance::text) == Strings{"a \"}\\", "café", "c"});
    CHECK(manifest.utterances[0].excerpt == Excerpt{0, 1.5});
    CHECK(manifest.utterances[1].excerpt == Excerpt{1.5, 3.5});
    CHECK(manifest.utterances[2].excerpt.is_whole());
    const bool one_line = std::string_view(between) == ", ";
    CHECK(skips(manifest) == Mentions{one_line ? ":1: its times" : ":4: its times", "no string \"text\""});
  }
  const auto error = [&](const std::string& text) {
    return error_of([&] { read_manifest(folder.write("list.json", text)); });
  };
  CHECK(error("[\n" + objects[0] + ",\n{\n") == Mentions{"list.json:3", "cut short"});
  CHECK(error("[\n" + objects[0] + ",\n") == Mentions{"list.json:2", "cut short"});
  CHECK(error("{'audio_filepath': 'a.wav'}") == Mentions{"list.json:1", "JSON"});
  CHECK(error("// dev set\n" + objects[0]) == "no error");
  CHECK(error("[]") == Mentions{"list.json", "no rows"});
}

TEST_CASE("A CSV manifest's times select segments when rows share a recording or have an offset",
          "[manifest]") {
  const Scratch folder;
  const auto excerpts = [&](const std::string& text) {
    std::vector<Excerpt> all;
    for (const Utterance& row : read_manifest(folder.write("list.csv", text), Wanted::audio).utterances)
      all.push_back(row.excerpt);
    return all;
  };
  CHECK(excerpts("path;start;end\ntalk.wav;0;1,5\n./talk.wav;1,5;3\ncut.wav;70;72\n") ==
        std::vector<Excerpt>{{0, 1.5}, {1.5, 3}, {70, 72}});
  CHECK(excerpts("path,offset,duration\na.wav,2,1\nb.wav,,1\n") == std::vector<Excerpt>{{2, 3}, {}});
  CHECK(error_of([&] { excerpts("path,start\na.wav,0:01\na.wav,0:02\n"); }) ==
        Mentions{"list.csv:2", "seconds"});
}

TEST_CASE("The files of a Kaldi data directory are joined by id", "[manifest]") {
  const Scratch folder;
  folder.write("wav/two words.wav", "");
  folder.write("data/train/wav.scp", "r\twav/two words.wav \r\nother b.wav\nother c.wav\n");
  folder.write("data/train/text", "b  two 2\n\na one\nlost x\nodd x\nunsure x\na again\n");
  folder.write("data/train/segments", "a r 0 1.5\nb r 1.5 -1 1\nmute r 2 3\nodd r 3 2\nunsure other 0 1\n");
  for (const char* name : {"data/train", "data/train/", "data/train/wav.scp", "data/train/text"}) {
    const Manifest manifest = read_manifest(folder / name);
    REQUIRE(each(manifest, &Utterance::text) == Strings{"two 2"});
    CHECK(std::filesystem::equivalent(manifest.utterances[0].audio, folder / "wav/two words.wav"));
    CHECK(manifest.utterances[0].excerpt == Excerpt{.start = 1.5, .channel = 2});
    CHECK(skips(manifest) == Mentions{"text:3: a is in", "lines 3 and 7", "text:4: lost is not in",
                                      "text:5: its times", "text:6: other is in",
                                      "segments:3: mute is not in"});
  }
  std::filesystem::remove(folder / "data/train/text");
  CHECK(each(read_manifest(folder / "data/train", Wanted::audio), &Utterance::id) ==
        Strings{"a", "b", "mute"});
}

TEST_CASE("Commands in wav.scp are never run, and plain format conversions resolve to their input files",
          "[manifest]") {
  const Scratch folder;
  const std::string trace = folder / "trace";
  const Strings commands{"flac -c -d -s /c/a.flac",
                         "/opt/sph2pipe -f wav -p -c 2 '/c/b 1.sph'",
                         "sox /c/c.mp3 -t wav -r 16000 -c 1 -",
                         "ffmpeg -i \"/c/d.opus\" -f wav -ar 16000 -ac 1 -",
                         "sox -t wav /c/e.wav -t wav - speed 1.1",
                         "sox -r 8000 /c/e.wav -t wav -",
                         "ffmpeg -ss 3 -i /c/e.wav -f wav -",
                         "cat /c/e.wav | sox - -t wav - reverse",
                         "touch " + trace,
                         "cat $(touch " + trace + ")"};
  std::string recordings;
  std::string text;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    recordings += std::to_string(i) + " " + commands[i] + " |\n";
    text += std::to_string(i) + " words\n";
  }
  folder.write("wav.scp", recordings);
  folder.write("text", text);
  const Manifest manifest = read_manifest(folder / "");
  REQUIRE(each(manifest, &Utterance::audio) == Strings{"/c/a.flac", "/c/b 1.sph", "/c/c.mp3", "/c/d.opus"});
  CHECK(manifest.utterances[1].excerpt.channel == 2);
  CHECK(manifest.utterances[2].excerpt.is_whole());
  CHECK(skips(manifest) == Mentions{"wav.scp:5: is a command", "wav.scp:10: is a command"});
  CHECK_FALSE(std::filesystem::exists(trace));
}

TEST_CASE("LibriSpeech folders are searched recursively, and several manifests are concatenated",
          "[manifest]") {
  const Scratch folder;
  folder.write("dev/7/2/7-2.trans.txt", "7-2-0 THIRD ONE\n");
  folder.write("dev/3/1/3-1.trans.txt", "3-1-0 FIRST\n3-1-1 SECOND\n");
  folder.write("dev/3/1/._3-1.trans.txt", std::string(9, '\0'));
  const Strings clips{folder.write("dev/3/1/3-1-0.flac", ""), folder.write("dev/3/1/3-1-1.wav", ""),
                      folder.write("dev/7/2/7-2-0.flac", ""), folder / "x.wav"};
  const Manifest manifest = read_manifests(
      Strings{folder / "dev", folder.write("more.csv", "wav_filename,transcript\nx.wav,last\n")});
  REQUIRE(each(manifest, &Utterance::audio) == clips);
  CHECK(each(manifest, &Utterance::text) == Strings{"FIRST", "SECOND", "THIRD ONE", "last"});
  CHECK(manifest.where(manifest.utterances[1].place) == folder / "dev/3/1/3-1.trans.txt:2");
  CHECK(manifest.where(manifest.utterances[3].place) == folder / "more.csv:2");
  CHECK(is_manifest(folder / "more.csv"));
  CHECK_FALSE(is_manifest(folder.write("prose.txt", "[Music]\npath\nWe keep audio, text, and more\n")));
  const std::string sentences = folder.write("sentences.tsv", "sentence_id\tsentence\n7\tSentence\n");
  REQUIRE(is_manifest(sentences));
  CHECK(each(read_manifest(sentences, Wanted::text), &Utterance::text) == Strings{"Sentence"});
}

TEST_CASE(
    "Audio paths written on Windows or macOS resolve, and a missing clip is not replaced by another file",
    "[manifest]") {
  const Scratch folder;
  const Strings clips{folder.write("corpus/clips/a.wav", ""), folder.write("corpus/clips/B\u00E4.WAV", "")};
  const auto audio_of = [&](const std::string& name, const std::string& rows) {
    Strings paths =
        each(read_manifest(folder.write(name, "wav_filename\n" + rows), Wanted::audio), &Utterance::audio);
    for (std::string& path : paths) path = std::filesystem::path(path).lexically_normal().string();
    return paths;
  };
  for (const char* rows : {".\\clips\\a.wav\nCLIPS\\ba\u0308.wav\n",
                           "C:\\Users\\me\\clips\\a.wav\nC:/Users/me/Clips/B\u00E4.wav\n",
                           "\\\\nas\\speech\\clips\\a.wav\nclips/b\u00C4.wav\n"}) {
    CAPTURE(rows);
    CHECK(audio_of("corpus/list.csv", rows) == clips);
    CHECK(audio_of("corpus/lists/list.csv", rows) == clips);
  }
  CHECK(audio_of("corpus/list.csv", "D:\\elsewhere\\c.wav\n") == Strings{"D:\\elsewhere\\c.wav"});

  folder.write("clips/lost.wav", "");
  folder.write("corpus/lost.wav", "");
  const Strings one_lost{clips[0], folder / "corpus/clips/lost.wav"};
  CHECK(audio_of("corpus/list.csv", "clips/a.wav\nclips/lost.wav\n") == one_lost);
  CHECK(audio_of("corpus/list.csv", "C:\\ann\\lost.wav\nC:\\bo\\lost.wav\n") ==
        Strings{"C:\\ann\\lost.wav", "C:\\bo\\lost.wav"});
  CHECK(audio_of("corpus/list.csv", "C:\\clips\\a.wav\nC:\\clips\\lost.wav\n") == one_lost);
}

}  // namespace asr::test
