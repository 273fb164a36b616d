#include "asr/data/manifest.h"

#include "asr/data/corpus.h"
#include "support/catch.h"
#include "support/tones.h"

namespace asr::test {

TEST_CASE("A manifest reads the same however it was saved", "[manifest]") {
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
      utf16,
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

TEST_CASE("A faulty row is skipped with its line and reason", "[manifest]") {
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

TEST_CASE("A fault that puts other rows in doubt is an error", "[manifest]") {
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
  CHECK(error(header + "a.wav,one\nb.wav,caf\xE9\n") == Mentions{"list.csv:3", "UTF-8"});
  CHECK(read_manifest(folder.write("paths.csv", "wav_filename\na.wav\n"), Transcripts::optional)
            .utterances.size() == 1);
}

TEST_CASE("Checking a corpus skips what cannot be trained on", "[manifest]") {
  const Scratch folder;
  folder.write("good.wav", wav_bytes(speak("a")));
  folder.write("long.wav", wav_bytes(speak("aaaaaaaaaa")));
  folder.write("flat.wav", wav_bytes(std::vector<float>(4000)));
  Manifest corpus = read_manifest(folder.write(
      "list.csv",
      "wav_filename,transcript\nlost.wav,x\ngood.wav,?\ngood.wav,Bä a\nlong.wav,y\nflat.wav,z\n"));
  normalize_transcripts(corpus, {}, 2);
  check_audio(corpus, 8000, 1, 2);
  REQUIRE(corpus.skipped.size() == 4);
  CHECK(corpus.describe(corpus.skipped[0]) == Mentions{":2", "lost.wav"});
  CHECK(corpus.describe(corpus.skipped[1]) == Mentions{":3", "empty"});
  CHECK(corpus.describe(corpus.skipped[2]) == Mentions{":5", "too long"});
  CHECK(corpus.describe(corpus.skipped[3]) == Mentions{":6", "silent"});
  CHECK(total_samples(corpus) == 2880);
  CHECK(extend_alphabet(Alphabet(U"bq"), corpus).spellings() ==
        std::vector<std::string>{"b", "q", " ", "a", "ä"});
  CHECK(error_of([&] { check_audio(corpus, 8000, 0.1, 2); }) ==
        Mentions{"no row is usable", "list.csv:4", "good.wav"});
}

}  // namespace asr::test
