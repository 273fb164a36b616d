#include "asr/data/manifest.h"

#include "asr/core/limits.h"
#include "asr/core/random.h"
#include "support/catch.h"
#include "support/files.h"

namespace asr::test {

TEST_CASE("A CSV manifest gives the same rows with any encoding, separator and line ending", "[manifest]") {
  const Scratch folder;
  std::string utf16 = "\xFF\xFE";
  for (const char byte :
       std::string_view("wav_filename\ttranscript\r\nd/a.wav\tone\r\nb.wav\tno, \"x\"\r\n")) {
    utf16 += {byte, '\0'};
  }
  const std::vector<std::string> forms{
      "wav_filename,wav_filesize,transcript\nd/a.wav,1,one\nb.wav,2,\"no, \"\"x\"\"\"",
      "\xEF\xBB\xBFwav_filename,transcript\r\nd\\a.wav,one\r\nb.wav,\"no, \"\"x\"\"\"\r\n",
      "wav_filename,transcript\rd/a.wav,one\rb.wav,\"no, \"\"x\"\"\"\r",
      "sep=;\nMy clips;;\n\n;Transcript;\"WAV_FILENAME\";\n0; one ;d/a.wav;\n;;;\n1;no, \"x\";b.wav;\n",
      "Audio\n\"File Name\" \"wav_filename\" \"Text\"\n\"\" \"d/a.wav\" one\n\"\" b.wav \"no, \"\"x\"\"\"\n",
      "d/a.wav,one\nwav_filename,transcript\nb.wav,\"no, \"\"x\"\"\"\n",
      "\"wav_filename\"\t\"transcript\"\n\"1\"\t\"d/a.wav\"\tone\n\"2\"\tb.wav\tno, \"x\"\n",
      "sentence|path\none|d/a.wav\nno, \"x\"|b.wav\n",
      utf16,
      utf16.substr(2),
  };
  for (const std::string& form : forms) {
    CAPTURE(form);
    const Manifest manifest = read_manifest(folder.write("list.csv", form));
    REQUIRE(manifest.utterances.size() == 2);
    CHECK(manifest.skipped.empty());
    CHECK(manifest.utterances[0].audio == folder / "d/a.wav");
    CHECK(manifest.utterances[0].text == "one");
    CHECK(manifest.utterances[1].text == "no, \"x\"");
  }
}

TEST_CASE("A bad manifest row is skipped, with its line number and the reason", "[manifest]") {
  const Scratch folder;
  const Manifest manifest = read_manifest(folder.write("list.csv",
                                                       "wav_filename,transcript\n"
                                                       "/abs/a.wav,\"two\nlines\"\n"
                                                       "b.wav\n"
                                                       "wav_filename,transcript\n"
                                                       "c.wav,yes, please\n"
                                                       "d.wav,\"yes\" he said\n"));
  REQUIRE(manifest.utterances.size() == 2);
  CHECK(manifest.utterances[0].audio == "/abs/a.wav");
  CHECK(manifest.utterances[1].text == "\"yes\" he said");
  REQUIRE(manifest.skipped.size() == 3);
  CHECK(manifest.describe(manifest.skipped[0]) == Mentions{"list.csv:4", "1 of the header's 2"});
  CHECK(manifest.describe(manifest.skipped[1]) == Mentions{"list.csv:5", "second header"});
  CHECK(manifest.describe(manifest.skipped[2]) == Mentions{"list.csv:6", "quote a transcript"});
}

TEST_CASE("A manifest fault that could affect other rows is an error", "[manifest]") {
  const Scratch folder;
  const auto error = [&](const std::string& text) {
    return error_of([&] { read_manifest(folder.write("list.csv", text)); });
  };
  const std::string header = "wav_filename,transcript\n";
  CHECK(error("") == Mentions{"list.csv", "empty"});
  CHECK(error(header) == Mentions{"list.csv", "no rows"});
  CHECK(error("a.wav,one\n") == Mentions{"list.csv:1", "wav_filename,transcript"});
  CHECK(error("wav_filename,txet\na.wav,one\n") == Mentions{"list.csv:1", "transcript", "txet"});
  CHECK(error(header + "a.wav,\"one\nb.wav,two\n") == Mentions{"list.csv:2", "quote"});
  CHECK(error(header + "a.wav,\"one\nb.wav,two\"\n") == Mentions{"list.csv:2", "quote"});
  CHECK(error("transcript,wav_filename\n\"one,a.wav\ntwo\",b.wav\n") == Mentions{"list.csv:2", "quote"});
  CHECK(error("wav_filename,transcript,notes\na.wav,one, two,\n") ==
        Mentions{"list.csv:2", "quote a transcript"});
  CHECK(error(header + "a.wav,one\ntranscript,wav_filename\n") == Mentions{"list.csv:3", "another order"});
  CHECK(error(header + "a.wav,#NAME?\n") == Mentions{"list.csv:2", "spreadsheet"});
  CHECK(error(header + "a.wav,one\nb.wav,caf\xE9\n") == Mentions{"list.csv:3", "UTF-8"});
  CHECK(error(std::string("PK\3\4\24\0\0", 7)) == Mentions{"list.csv", "save it as CSV"});
  CHECK(error(header + "a.wav," + std::string(limits::row_bytes, 'a')) ==
        Mentions{"list.csv:2", "limit of 16 MiB"});
  CHECK(read_manifest(folder.write("paths.csv", "wav_filename\na.wav\n"), Wanted::audio).utterances.size() ==
        1);
}

TEST_CASE("An audio file given as a manifest is reported as being a recording", "[manifest]") {
  const Scratch folder;
  const std::string clip = folder.write("hello.wav", wav_bytes(std::vector(800, -0.3F)));
  CHECK(error_of([&] { read_manifest(clip); }) == Mentions{"hello.wav", "recording", "list it"});
}

TEST_CASE("Arbitrary transcripts survive a round trip through a quoted CSV manifest", "[manifest]") {
  const Scratch folder;
  const std::vector<std::string> pieces{"a", "é", "数", " ", "\"", ",", ";", "\t", "|", "\n", "null", "="};
  for (int trial = 0; trial < 300; ++trial) {
    Random random = Random(7).fork(trial);
    const char separator = ",;\t|"[random.below(4)];
    const std::string line_end = random.below(2) == 0 ? "\n" : "\r\n";
    const bool text_first = random.below(2) == 0;
    const auto row = [&](const std::string& audio, const std::string& text) {
      return std::string(text_first ? text : audio)
          .append(1, separator)
          .append(text_first ? audio : text)
          .append(line_end);
    };
    std::string file = row("wav_filename", "transcript");
    std::vector<std::pair<std::string, Index>> written;
    while (written.size() < 5) {
      std::string text;
      std::string quoted = "\"";
      for (auto left = random.below(8); left > 0; --left) {
        const std::string& piece = pieces[random.below(std::ssize(pieces))];
        text += piece;
        quoted += piece == "\"" ? "\"\"" : piece;
      }
      written.emplace_back(text, 1 + std::ranges::count(file, '\n'));
      file += row("clip.wav", quoted + "\"");
    }
    std::vector<std::pair<std::string, Index>> read;
    for (const Utterance& utterance : read_manifest(folder.write("list.csv", file)).utterances)
      read.emplace_back(utterance.text, utterance.place.line);
    CAPTURE(file);
    REQUIRE((read == written));
  }
}

}  // namespace asr::test
