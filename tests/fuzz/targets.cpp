#include "fuzz/targets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "asr/core/utf8.h"
#include "asr/core/words.h"
#include "asr/data/audio_stream.h"
#include "asr/data/effect_chain.h"
#include "asr/data/live_audio.h"
#include "asr/data/manifest.h"
#include "asr/data/npy.h"
#include "asr/data/text_file.h"
#include "asr/decoder/language_model.h"
#include "asr/importers/load_model.h"
#include "asr/models/model.h"
#include "asr/models/recognizer.h"
#include "asr/train/options.h"
#include "deepspeech/flags.h"
#include "options/usage_error.h"
#include "protocol/form.h"
#include "protocol/routes.h"
#include "protocol/subtitle_request.h"
#include "protocol/transcription.h"
#include "protocol/vosk_session.h"
#include "pytorch/state_dict.h"
#include "support/deepspeech_files.h"
#include "support/tar.h"

namespace asr::test {
namespace {

void expect(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// Runs a parser and swallows its Error, so that the next parser still gets to see the input.
template <class Read>
void attempt(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    expect(*error.what() != '\0', "an error has a message");
  }
}

std::string_view take_file(std::string_view& bytes) {
  const std::string_view file = bytes.substr(0, bytes.find('\f'));
  bytes.remove_prefix(std::min(bytes.size(), file.size() + 1));
  return file;
}

void read_text(const Scratch& folder, std::string_view bytes) {
  const std::string path = folder.write("text.txt", bytes);
  attempt([&] { Alphabet::read(path).to_text(); });
  const std::string text = read_text_file(path);
  const std::u32string characters = decode_utf8(text);
  const TextRules own =
      TextRules::for_symbols(std::span(characters).first(std::min<std::size_t>(characters.size(), 8)));
  for (const TextRules& rules : {TextRules(), own, TextRules{.style = TextRules::Style::off}}) {
    const std::string normal = rules.normalize(text);
    expect(!normal.starts_with(' ') && !normal.ends_with(' ') && normal.find("  ") == std::string::npos &&
               normal.find_first_of("\t\n\r") == std::string::npos,
           "words have single spaces between them");
    expect(rules.style == TextRules::Style::off || to_nfc(normal) == normal, "normal text is in NFC");
  }
}

void read_rows(const std::string& path) {
  attempt([&] { is_manifest(path); });
  for (const Wanted wanted : {Wanted::both, Wanted::audio, Wanted::text}) {
    attempt([&] {
      const Manifest manifest = read_manifest(path, wanted);
      for (const SkippedRow& row : manifest.skipped)
        expect(!manifest.describe(row).empty() && row.place.line > 0, "a skip has a place");
      for (const Utterance& row : manifest.utterances) {
        expect(row.place.line > 0 && !manifest.where(row.place).empty(), "a row has a place");
        expect(wanted == Wanted::text ||
                   (row.audio != "-" && row.excerpt.start >= 0 && row.excerpt.end > row.excerpt.start),
               "a row names a span of a file");
      }
    });
  }
}

void read_list(const Scratch& folder, std::string_view bytes) {
  if (!std::filesystem::exists(folder / "clips")) folder.write("clips/a.wav", "");
  read_rows(folder.write("list", bytes));
}

void read_folders(const Scratch& folder, std::string_view bytes) {
  read_rows(folder.write("chapter/1-2.trans.txt", bytes.substr(0, bytes.find('\f'))));
  folder.write("kaldi/text", take_file(bytes));
  folder.write("kaldi/wav.scp", take_file(bytes));
  std::filesystem::remove(folder / "kaldi/segments");
  if (!bytes.empty()) folder.write("kaldi/segments", bytes);
  read_rows(folder / "kaldi");
}

void read_audio_file(const Scratch& folder, std::string_view bytes) {
  const std::string path = folder.write("audio", bytes);
  for (const Excerpt& excerpt : {Excerpt(), Excerpt{0.05, 0.2, 1}}) {
    attempt([&] {
      const std::vector<float> samples = AudioStream(path, 16000, excerpt, 5).read_rest();
      expect(std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }),
             "samples are finite");
    });
  }
}

void read_pipe(const Scratch& /*folder*/, std::string_view bytes) {
  const auto read = [&](std::size_t at_a_time) {
    LiveAudio audio("pipe", 16000, false);
    std::vector<float> samples;
    attempt([&] {
      for (std::size_t at = 0; at < bytes.size(); at += at_a_time)
        audio.feed(bytes.substr(at, at_a_time), samples);
      audio.finish(samples);
    });
    return samples;
  };
  expect(read(7) == read(bytes.size()), "a pipe's samples are numbers, however its bytes are cut");
}

void read_array(const Scratch& folder, std::string_view bytes) {
  const HostMatrix matrix = read_npy(folder.write("scores.npy", bytes));
  expect(matrix.columns > 0 && std::ssize(matrix.values) % matrix.columns == 0, "a matrix has whole rows");
}

void read_settings(const Scratch& /*folder*/, std::string_view bytes) {
  attempt([&] { parse_device(bytes); });
  std::string written;
  std::string again;
  attempt([&] {
    written = Architecture::parse(bytes, "net.toml").to_toml();
    again = Architecture::parse(written, "net.toml").to_toml();
  });
  expect(written == again, "an architecture reads back as it was written");
  TrainingOptions::parse(bytes, "run.toml").to_toml();
}

void read_model(const Scratch& folder, std::string_view bytes) {
  const StoredModel stored = load_model(folder.write("model", resealed(std::string(bytes))));
  Context ctx(Device::cpu(), {.threads = 1});
  const Model model(ctx, stored);
  model.description().vocabulary.encode(model.description().text_rules.normalize("a b"));
}

void use_import(const std::string& path) {
  const StoredModel stored = load_model(path, {.new_vocabulary = true, .moments = true});
  Context ctx(Device::cpu(), {.threads = 1});
  const Model model(ctx, stored);
  stored.number("optimizer_steps");
}

// The input holds config.json, vocab.json, tokenizer_config.json and the safetensors header. The tensor data
// is fixed.
void read_wav2vec2(const Scratch& folder, std::string_view bytes) {
  for (const char* name : {"hf/config.json", "hf/vocab.json", "hf/tokenizer_config.json"})
    folder.write(name, take_file(bytes));
  folder.write("hf/preprocessor_config.json", "{}");
  const std::string weights = read_file(stored_file("wav2vec2/group/model.safetensors"));
  const std::uint64_t size = bytes.size();
  folder.write("hf/model.safetensors",
               std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + std::string(bytes) +
                   weights.substr(weights.find_first_not_of(' ', weights.find("]}}") + 3)));
  use_import(folder / "hf");
}

// The input is a file that torch.save wrote. The copy has its exact size, so that ASan sees any overrun.
void read_pickled_weights(const Scratch& /*folder*/, std::string_view bytes) {
  const auto copy = std::make_shared<std::vector<char>>(bytes.begin(), bytes.end());
  for (const auto& [name, tensor] :
       pytorch::read_state_dict("weights", {{copy, copy->data()}, bytes.size()})) {
    const std::string contents(tensor.data.get(), tensor.bytes);
    expect(std::ssize(contents) >= tensor.shape.elements(), "a tensor has bytes for its elements");
  }
}

// The input holds config.json, preprocessor_config.json and tokenizer.json. The weights are fixed.
void read_parakeet(const Scratch& folder, std::string_view bytes) {
  for (const char* name : {"nvidia/config.json", "nvidia/preprocessor_config.json", "nvidia/tokenizer.json"})
    folder.write(name, take_file(bytes));
  folder.write("nvidia/model.safetensors", read_file(stored_file("parakeet/tdt/model.safetensors")));
  attempt([&] { load_model(folder / "nvidia").description.vocabulary.encode("nº 12, a café…"); });
  use_import(folder / "nvidia");
}

// The input holds config.json, generation_config.json, preprocessor_config.json and tokenizer.json. A model
// that loads also decodes, since its settings steer the search.
void read_whisper(const Scratch& folder, std::string_view bytes) {
  for (const std::string name : {"config", "generation_config", "preprocessor_config", "tokenizer"})
    folder.write("openai/" + name + ".json", take_file(bytes));
  folder.write("openai/model.safetensors", read_file(stored_file("whisper/model.safetensors")));
  Context ctx(Device::cpu(), {.threads = 1});
  Recognizer(ctx, folder / "openai", {.prompt = "a 猫"}).transcribe(std::vector(1000, 0.1F));
}

void read_nemo(const Scratch& folder, std::string_view bytes) {
  use_import(folder.write("model.nemo", bytes));
}

// The input is model_config.yaml. The weights and the tokenizer are fixed.
void read_nemo_config(const Scratch& folder, std::string_view bytes) {
  static const TarFiles original = read_tar(stored_file("nemo/hybrid.nemo"));
  TarFiles files = original;
  files["model_config.yaml"] = bytes;
  const std::string path = folder.write("config.nemo", tar_bytes(files));
  use_import(path + (bytes.size() % 2 == 0 ? "" : ":ctc"));
}

// The input is tried as a whole TensorFlow checkpoint index, and then as tensor entries wrapped in a valid
// index with checksums. The data file is fixed.
void read_checkpoint(const Scratch& folder, std::string_view bytes) {
  if (!std::filesystem::exists(folder / "ckpt")) write_checkpoint(folder, "ckpt", deepspeech_weights(1, 2));
  attempt([&] { use_import(folder.write("ckpt/train-7.index", bytes)); });
  use_import(folder.write("ckpt/train-7.index", index_table(std::string(bytes))));
}

void read_checkpoint_notes(const Scratch& folder, std::string_view bytes) {
  if (!std::filesystem::exists(folder / "noted")) write_checkpoint(folder, "noted", deepspeech_weights(1, 2));
  for (const char* name : {"noted/checkpoint", "noted/flags.txt", "noted/alphabet.txt"})
    folder.write(name, take_file(bytes));
  use_import(folder / "noted");
}

void read_graph(const Scratch& folder, std::string_view bytes) {
  use_import(folder.write("graph.pb", bytes));
}

void read_database(const Scratch& folder, std::string_view bytes) {
  const std::string path = folder.write("set.sdb", "SAMPLEDB" + std::string(bytes));
  for (const Utterance& row : read_manifest(path).utterances)
    attempt([&] { AudioStream(path, 16000, row.excerpt, 5).read_rest(); });
}

void read_flags(const Scratch& folder, std::string_view bytes) {
  // A nested flag file could name any file on the machine.
  if (bytes.find("flagfile") != std::string_view::npos ||
      bytes.find(std::string_view("f\0", 2)) != std::string_view::npos || bytes.starts_with("\x1F\x8B"))
    return;
  const std::string argument = "--flagfile=" + folder.write("flags.txt", bytes);
  for (const std::span<const app::Flag> table : {app::training_flags(), app::client_flags()}) {
    try {
      const app::Flags flags(table, {&argument, 1});
      expect(flags.integer("beam_width") >= 1, "a number is within its range");
    } catch (const app::UsageError& error) {
      expect(*error.what() != '\0', "an error has a message");
    }
  }
}

void read_effect(const Scratch& /*folder*/, std::string_view bytes) {
  const Effect effect = Effect::parse(bytes);
  const std::string text = effect.to_text();
  if (!effect.source.empty()) return;
  expect(Effect::parse(text).to_text() == text, "an effect reads back as it was written");
  std::vector<float> samples(700);
  samples[100] = 1;
  const std::vector<float> features =
      EffectChain({&text, 1}, FrontEnd({.bands = 8}), 1).features(samples, 0.5, Random(1), [](Index) {
        return true;
      });
  expect(!features.empty() && std::ranges::all_of(features, [](float value) { return std::isfinite(value); }),
         "features are finite");
}

void use_language_model(const std::string& path) {
  const LanguageModel model(path);
  const LanguageModel::Spellings alphabet = Alphabet(U" abcdefghijklmnopqrstuvwxyz'").spellings();
  History history = model.ngrams().sentence_start();
  model.lexicon({&alphabet, 1}).for_each_word([&](std::string_view word) {
    model.ngrams().score(history, model.ngrams().find(word));
  });
  model.ngrams().score(history, unknown_word);
}

void read_arpa_text(const Scratch& folder, std::string_view bytes) {
  const std::string path = folder.write("words.arpa", take_file(bytes));
  std::filesystem::remove(path + ".weights.json");
  if (!bytes.empty()) folder.write("words.arpa.weights.json", bytes);
  use_language_model(path);
}

void read_binary_model(const Scratch& folder, std::string_view bytes) {
  use_language_model(folder.write("words.lm", bytes));
}

server::ServedModel& served_model() {
  static Context ctx(Device::cpu(), {.threads = 1});
  static server::ServedModel model("tones", Recognizer(ctx, stored_file("stream-v1.safetensors")));
  return model;
}

// The input is the target, five headers' values and the body, with a form feed between each two.
void read_request(const Scratch& /*folder*/, std::string_view bytes) {
  server::RequestHead head{.method = "POST", .target = std::string(take_file(bytes))};
  for (const char* name : {"host", "origin", "authorization", "sec-websocket-protocol", "content-type"})
    head.headers[name] = take_file(bytes);
  const auto refusing = [](const auto& check) {
    try {
      check();
    } catch (const server::Refusal& refusal) {
      expect(refusal.status >= 400 && refusal.status < 500, "a refusal blames the client");
    }
  };
  refusing([&] { server::require_allowed(server::route_of(head, false), head, ""); });
  refusing([&] { server::require_allowed(server::route_of(head, true), head, "key"); });
  refusing([&] {
    const server::TranscriptionCall call{.body = bytes,
                                         .boundary = server::form_boundary(head.header("content-type")),
                                         .max_seconds = 5,
                                         .send_part = [](const server::Reply&) {}};
    const server::Reply reply = server::answer_transcription(served_model(), call);
    expect(reply.status < 500 && is_utf8(reply.body), "a request gets text, and cannot make the server fail");
  });
  const server::Reply subtitles = server::answer_subtitles(bytes);
  expect(subtitles.status < 500 && is_utf8(subtitles.body),
         "words get text, and cannot make the server fail");
}

// Form feeds separate the messages, and those that start with a brace are text.
void read_live_messages(const Scratch& /*folder*/, std::string_view bytes) {
  server::VoskSession session(served_model(), {});
  while (!bytes.empty() && session.seconds() < 5) {
    const std::string_view message = take_file(bytes);
    if (message.starts_with('{')) {
      session.take_text(message);
    } else {
      expect(!session.take_audio(message).message.empty(), "audio gets a reply");
    }
  }
  session.final_result();
}

constexpr std::array targets{
    FuzzTarget{"text", read_text},
    FuzzTarget{"table", read_list},
    FuzzTarget{"json", read_list},
    FuzzTarget{"folders", read_folders},
    FuzzTarget{"audio", read_audio_file},
    FuzzTarget{"pipe", read_pipe},
    FuzzTarget{"npy", read_array},
    FuzzTarget{"settings", read_settings},
    FuzzTarget{"model", read_model},
    FuzzTarget{"arpa", read_arpa_text},
    FuzzTarget{"binary-lm", read_binary_model},
    FuzzTarget{"checkpoint", read_checkpoint},
    FuzzTarget{"checkpoint-notes", read_checkpoint_notes},
    FuzzTarget{"graph", read_graph},
    FuzzTarget{"sdb", read_database},
    FuzzTarget{"flags", read_flags},
    FuzzTarget{"effect", read_effect},
    FuzzTarget{"parakeet", read_parakeet},
    FuzzTarget{"whisper", read_whisper},
    FuzzTarget{"wav2vec2", read_wav2vec2},
    FuzzTarget{"pickle", read_pickled_weights},
    FuzzTarget{"nemo", read_nemo},
    FuzzTarget{"nemo-config", read_nemo_config},
    FuzzTarget{"request", read_request},
    FuzzTarget{"live", read_live_messages},
};

}  // namespace

std::span<const FuzzTarget> fuzz_targets() { return targets; }

std::string resealed(std::string bytes) {
  constexpr std::string_view key = R"("checksum":")";
  constexpr std::size_t digits = 16;
  const std::size_t at = bytes.find(key);
  if (at == std::string::npos || at + key.size() + digits > bytes.size()) return bytes;
  bytes.replace(at + key.size(), digits, digits, '0');
  return bytes.replace(at + key.size(), digits, checksum_of(std::array<std::string_view, 1>{bytes}));
}

}  // namespace asr::test
