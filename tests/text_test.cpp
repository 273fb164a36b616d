#include "asr/data/text.h"

#include "asr/data/alphabet.h"
#include "support/catch.h"
#include "support/files.h"

namespace asr::test {

TEST_CASE("Transcripts are normalised", "[text]") {
  const std::vector<std::pair<std::string, std::string>> examples{
      {"  Hello,\u00A0 WORLD!\n", "hello world"},
      {"'Don\u2019t' -- she said", "don't she said"},
      {"twenty-one,two", "twenty one two"},
      {"Scho\u0308n STRAßE", "schön straße"},
      {"soft\u00ADly\u200B", "softly"},
      {"50% & 3", "50% & 3"},
      {"Привет, мир", "привет мир"},
      {"你好，世界。", "你好世界"},
      {"...", ""},
  };
  for (const auto& [written, normal] : examples) {
    CHECK(TextRules().normalize(written) == normal);
    CHECK(TextRules().normalize(normal) == normal);
  }
}

TEST_CASE("An alphabet decides which case and marks stay", "[text]") {
  const auto normalize = [](std::u32string_view symbols) {
    return TextRules::for_symbols(symbols).normalize("It's so-so.");
  };
  CHECK(normalize(U"ab") == "its so so");
  CHECK(normalize(U"AB'") == "IT'S SO SO");
  CHECK(normalize(U"aB-.") == "Its so-so.");
}

TEST_CASE("Alphabet files", "[text]") {
  const Scratch folder;
  const auto read = [&](std::string_view text) { return Alphabet::read(folder.write("letters.txt", text)); };
  const Alphabet alphabet = read("\xEF\xBB\xBF# comment\r\n \r\nb \r\n\r\n\\#\r\no\u0308");
  CHECK(alphabet.spellings() == std::vector<std::string>{" ", "b", "#", "ö"});
  CHECK(alphabet.blank() == 4);
  CHECK(alphabet.encode("öb #") == std::vector<std::int32_t>{3, 1, 0, 2});
  CHECK(error_of([&] { alphabet.encode("bß"); }) == Mentions{"ß", "U+00DF"});
  CHECK(error_of([&] { read("a\nb\na\n"); }) == Mentions{"letters.txt:3", "twice"});
  CHECK(read(" \na\n  \n").spellings() == std::vector<std::string>{" ", "a"});
  CHECK(error_of([&] { read("a\nch\n"); }) == Mentions{"letters.txt:2", "one on each line"});
  CHECK(error_of([&] { read("# nothing\n"); }) == Mentions{"letters.txt", "empty"});
}

}  // namespace asr::test
