#include "asr/data/text.h"

#include "asr/data/alphabet.h"
#include "support/catch.h"
#include "support/files.h"

namespace asr::test {

TEST_CASE("Text normalisation handles case, punctuation and Unicode forms in many scripts, and is idempotent",
          "[text]") {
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
      {"„Geht´s“, fragte GRO\u1E9EE Ärztin", "geht's fragte große ärztin"},
      {"NÃO, coração — d'A\u0301gua «à» 1º", "não coração d'água à 1º"},
      {"«ЁЛКА» и за\u0301мок — мои\u0306", "ёлка и замок мой"},
      {"नमस्ते, दुनिया। \u095Bरा क्\u200Dष", "नमस्ते दुनिया ज\u093Cरा क्ष"},
      {"می\u200Cرود a\u200Cb", "می\u200Cرود ab"},
      {"他说：“好——ＯＫ，Ｇｏ……行\uFE0F！”", "他说好ok go行"},
      {"他说‘好’吧 1990'da", "他说好吧 1990'da"},
      {"안녕,세상", "안녕 세상"},
      {"ΟΔΟΣ \uFB01ne İz i\u0307z", "οδος fine iz iz"},
  };
  for (const auto& [written, normal] : examples) {
    CHECK(TextRules().normalize(written) == normal);
    CHECK(TextRules().normalize(normal) == normal);
  }
}

TEST_CASE("Turkish casing pairs I with dotless i, and one Turkish name does not make a text Turkish",
          "[text]") {
  const TextRules lower{.style = TextRules::Style::turkish};
  CHECK(lower.normalize("ISPARTA'DA İKİ I\u0307z, ılık") == "ısparta'da iki iz ılık");
  CHECK(TextRules::for_symbols(std::u32string(U"IİĞ")).normalize("ılık iki") == "ILIK İKİ");
  const auto is_turkish = [](std::string_view text) {
    TurkishTally tally;
    tally.add(text);
    return tally.is_turkish();
  };
  CHECK(is_turkish("Bu kitabı sınıfta iki kişi okudu"));
  CHECK(is_turkish("İKİ KIZ"));
  CHECK_FALSE(is_turkish("I think I will visit İzmir in spring if it is fine"));
  CHECK_FALSE(is_turkish("привет"));
}

TEST_CASE("With text normalisation off, only white space changes", "[text]") {
  CHECK(TextRules{.style = TextRules::Style::off}.normalize(" Scho\u0308n,\t\n«ja»\u200B! ") ==
        "Scho\u0308n, «ja»\u200B!");
}

TEST_CASE("An alphabet decides which letter case and punctuation text normalisation keeps", "[text]") {
  const auto normalize = [](std::u32string_view symbols) {
    return TextRules::for_symbols(symbols).normalize("It's so-so.");
  };
  CHECK(normalize(U"ab") == "its so so");
  CHECK(normalize(U"AB'") == "IT'S SO SO");
  CHECK(TextRules::for_symbols(std::u32string(U"AÄß")).normalize("Straße") == "STRASSE");
  CHECK(TextRules::for_symbols(std::u32string(U"好，")).normalize("好，好。") == "好，好");
  CHECK(normalize(U"aB-.") == "Its so-so.");
}

TEST_CASE("Alphabet files are read in DeepSpeech's format, and bad lines are reported", "[text]") {
  const Scratch folder;
  const auto read = [&](std::string_view text) { return Alphabet::read(folder.write("letters.txt", text)); };
  const Alphabet alphabet = read("\xEF\xBB\xBF# comment\r\n \r\nb \r\n\r\n\\#\r\no\u0308");
  CHECK(alphabet.spellings() == std::vector<std::string>{" ", "b", "#", "ö"});
  CHECK(alphabet.blank() == 4);
  CHECK(read(alphabet.to_text()).spellings() == alphabet.spellings());
  CHECK(read("\u095B\nज\n").encode(TextRules().normalize("\u095B")) == std::vector<std::int32_t>{0, 1});
  CHECK(alphabet.encode("öb #") == std::vector<std::int32_t>{3, 1, 0, 2});
  CHECK(error_of([&] { alphabet.encode("bß"); }) == Mentions{"ß", "U+00DF"});
  CHECK(error_of([&] { read("a\nb\na\n"); }) == Mentions{"letters.txt:3", "twice"});
  CHECK(read(" \na\n  \n").spellings() == std::vector<std::string>{" ", "a"});
  CHECK(error_of([&] { read("a\nch\n"); }) == Mentions{"letters.txt:2", "one on each line"});
  CHECK(error_of([&] { read("# nothing\n"); }) == Mentions{"letters.txt", "empty"});
}

TEST_CASE("Text normalisation removes noise tags, and keeps punctuation inside words and numbers", "[text]") {
  const TextRules rules;
  CHECK(rules.normalize("[noise] Well [door slams], yes<unk> 1 < 2 > 0 [") == "well yes 1 < 2 > 0");
  CHECK(TextRules{.punctuation = "[]"}.normalize("a [b]") == "a [b]");
  CHECK(rules.normalize("Ինչպե՞ս ես, ո՛չ") == "ինչպես ես ոչ");
  CHECK(rules.normalize("col·lecció · a·b") == "col·lecció a b");
  CHECK(rules.normalize("צה״ל צה\"ל ג׳ירפה \"אב\"") == "צה״ל צה״ל ג׳ירפה אב");
  CHECK(rules.normalize("-5 or 3.5, or 1,000. 3-4 at 10:30") == "-5 or 3.5 or 1,000 3 4 at 10:30");
}

TEST_CASE("A stray capital in a vocabulary does not turn case folding off", "[text]") {
  const auto normalized = [](std::u32string_view symbols) {
    return TextRules::for_symbols(symbols).normalize("Ab");
  };
  CHECK(normalized(U"abcdefghI") == "ab");
  CHECK(normalized(U"ABCDEFGHi") == "AB");
  CHECK(normalized(U"abcdABC") == "Ab");
}

}  // namespace asr::test
