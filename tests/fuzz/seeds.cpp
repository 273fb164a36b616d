#include <sndfile.h>

#include <cmath>
#include <map>

#include "asr/core/file.h"
#include "asr/data/npy.h"
#include "asr/decoder/arpa.h"
#include "asr/models/architecture.h"
#include "fuzz/targets.h"
#include "support/deepspeech_files.h"
#include "support/language.h"
#include "support/sounds.h"
#include "support/tar.h"

namespace asr::test {
namespace {

using Seeds = std::vector<std::string>;
using namespace std::string_literals;

std::string stored(std::string_view name) { return read_file(stored_file(name)); }

Seeds texts() {
  return {"# letters\r\n \r\na\r\n\\#\r\no\u0308\r\n\u0958\r\n", "ıİğ'Don’t—ISPARTA'DA ΟΔΟΣ Straße, за́мок",
          "“你好”，ＡＢ ﬁn क्‍ष र्‍य می‌رود\u00AD。",
          "\xFF\xFE"
          "a\0\n\0=\xD8\0\xDE"s,
          "\0a\0b\0c\0d\0\n"s};
}

Seeds tables() {
  return {
      "wav_filename,wav_filesize,transcript\r\nclips\\A.wav,1,one\r\nclips/a.wav,2,\"no, \"\"x\"\"\n\"\r\n",
      "sep=;\nTitle;;\n;Transcript;\"WAV_FILENAME\";\n0; one "
      ";C:\\corpus\\clips\\a.wav;\n1;two;\\\\nas\\a.wav\n",
      "client_id\tpath\tsentence\tup_votes\nx\ta\t\"One\t2\ny\ta.wav\t\"Two \"\"2\"\"\"\t2\n",
      "\"wav_filename\" \"transcript\"\n\"~/a.wav\" \"one two\"\n"};
}

Seeds objects() {
  return {
      R"({"audio_filepath": "clips/a.wav", "duration": 1.5, "text": "caf\u00e9"})"
      "\n"
      R"({"audio_filepath": "clips/a.wav", "offset": "1.5", "duration": 0, "text": "two"})",
      "[\n {\n  \"audio_filepath\": \"a.wav\", \"more\": {\"a\": [1]},\n  \"text\": \"a \\\"}\\\\\"\n "
      "},\n {}\n]",
      R"({"start": 1, "duration": 2, "channel": 0, "supervisions": [{"start": 0, "duration": 1, "text": "a"}],)"
      R"( "recording": {"duration": 9, "sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}]}})"};
}

Seeds folders() {
  return {
      "a one\nb two\nc three\n\fa a.wav\nb flac -c -d -s 'b c.flac' |\nc sph2pipe -f wav -p -c 1 c.sph |\n",
      "a one\nb two\n\fr sox r.wav -t wav -r 16000 - |\ns ffmpeg -i s.mp3 -f wav - |\n\fa r 0 1.5\nb s 1.5 "
      "-1 0\n"};
}

Seeds audio_files() {
  std::vector<float> samples(1600);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = 0.3F * std::sin(0.2F * static_cast<float>(i));
  const std::string wave = wav_bytes(std::span(samples).first(500), 8000, 2);
  const std::string tag = "ID3\3\0\0\0\0\0\2ab"s;
  Seeds seeds{wave, tag + wave + wave, std::string(wave).replace(40, 4, 4, '\0')};
  for (const int format :
       {SF_FORMAT_AIFF | SF_FORMAT_PCM_S8, SF_FORMAT_NIST | SF_FORMAT_ULAW, SF_FORMAT_RF64 | SF_FORMAT_ALAW,
        SF_FORMAT_FLAC | SF_FORMAT_PCM_S8, SF_FORMAT_OGG | SF_FORMAT_OPUS, SF_FORMAT_OGG | SF_FORMAT_VORBIS,
        SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}) {
    seeds.push_back(encode_sound(samples, format, 8000));
    seeds.push_back(seeds.back() + seeds.back());
  }
  seeds.push_back(tag + "\0\0\0"s + seeds.back());
  return seeds;
}

Seeds arrays() {
  const Scratch folder;
  folder.write("scores.npy", npy_bytes(std::vector<float>(6, 0.5F), 3));
  return {read_file(folder / "scores.npy")};
}

Seeds settings() {
  Seeds seeds{stored("tones.toml"), "train = ['a.csv', 'b']\nnormalize = 'off'\n[transducer]\nband = 4",
              "cuda:1"};
  for (const std::string& preset : Architecture::presets())
    seeds.push_back(Architecture::find(preset).to_toml());
  return seeds;
}

Seeds models() {
  return {stored("model-v1.safetensors"), stored("transducer-v1.safetensors"), stored("int8-v2.safetensors")};
}

Seeds arpa_texts() {
  const Scratch folder;
  const NgramTrie model = estimate({"a b c", "a c", "b c a b"}, {.order = 3});
  write_arpa(model, folder / "words.arpa");
  write_arpa(model, folder / "words.arpa.gz");
  const std::string text = read_file(folder / "words.arpa");
  return {text, read_file(folder / "words.arpa.gz"),
          text + "\f{\"format_version\":1,\"weight\":1,\"word_bonus\":2,\"closed\":true,\"model_bytes\":" +
              std::to_string(text.size()) + "}"};
}

// Only KenLM and DeepSpeech can write the other binary formats, so scripts/fuzz adds their files as seeds if
// it finds them.
Seeds binary_models() { return {stored("words-v1.lm")}; }

Seeds checkpoints() {
  const std::string entries = checkpoint_parts(deepspeech_weights(1, 2)).entries;
  return {entries, index_table(entries)};
}

Seeds checkpoint_notes() {
  return {
      "model_checkpoint_path: "
      "\"C:\\\\j\\303\\274\\\\train-7\"\n\f--relu_clip=20.0\n--audio_sample_rate=8000\n--feature_win_len="
      "32\n--feature_win_step=20\n--alphabet_config_path=alphabet.txt\n\f# a\n \r\n\\#\n",
      "model_checkpoint_path: \"train-7\"\f--bytes_output_mode\fa\na\n"};
}

Seeds graphs() {
  const Seeds labels{"a", "é"};
  return {frozen_graph(deepspeech_weights(1, 2), labels, false),
          frozen_graph(deepspeech_weights(1, 2), labels, true)};
}

Seeds wav2vec2_folders() {
  const std::string weights = stored("wav2vec2/group/model.safetensors");
  const std::string header = weights.substr(8, weights.find("]}}") + 3 - 8);
  const std::string config = stored("wav2vec2/group/config.json") + '\f';
  const std::string tokens = stored("wav2vec2/group/vocab.json");
  return {config + tokens + "\f{}\f" + header,
          config + R"({"eng":)" + tokens + "}\f" +
              R"({"pad_token":{"content":"<pad>"},"do_lower_case":true})" + '\f' + header};
}

Seeds pickled_weights() {
  Seeds seeds;
  for (const char* name : {"zip", "zip64", "protocol4", "legacy"})
    seeds.push_back(stored("pickles/views-"s + name + ".bin"));
  return seeds;
}

Seeds parakeet_folders() {
  return {stored("parakeet/tdt/config.json") + '\f' + stored("parakeet/tdt/preprocessor_config.json") + '\f' +
          stored("parakeet/tdt/tokenizer.json")};
}

Seeds whisper_folders() {
  return {stored("whisper/config.json") + '\f' + stored("whisper/generation_config.json") + '\f' +
          stored("whisper/preprocessor_config.json") + '\f' + stored("whisper/tokenizer.json")};
}

Seeds nemo_files() { return {stored("nemo/tdt.nemo"), stored("nemo/ctc.nemo")}; }

Seeds nemo_configs() {
  const std::string hybrid = read_tar(stored_file("nemo/hybrid.nemo")).at("model_config.yaml");
  return {hybrid, hybrid + "\n", read_tar(stored_file("nemo/tdt.nemo")).at("model_config.yaml"),
          "labels: &all ['a', \"\\u2581\", ~, {k: *all}]\n" + hybrid};
}

Seeds databases() {
  const std::vector<float> samples(1000, 0.1F);
  const std::vector<std::pair<std::string, std::string>> rows{
      {bare_opus(samples), "é"}, {wav_bytes(std::span(samples).first(20)), "a b"}};
  return {sample_database(rows).substr(8)};
}

Seeds flags() {
  return {
      "# "
      "note\n--epochs=3\n-n_hidden\n64\n--noshow_progressbar\n--early_stop\nFalse\n--undefok=a,b\n--noa\n--"
      "\nx",
      "-m\na.pb\n--beam_width=+5e1\n--json=1\n--stream=0"};
}

Seeds effects() {
  return {"reverb[p=1,delay=5.0~3,decay=10:2~1]",
          "overlay[source=a,b.csv, snr=50:20~10]",
          "resample[rate=12000:8000~4000]",
          "volume[dbfs=-10:-40]",
          "pitch",
          "tempo[factor=0.5~0.2,max_time=90]",
          "frequency_mask[n=1:3,size=1:5]",
          "time_mask[domain=signal,n=3:10~2,size=5]"};
}

Seeds requests() {
  const auto request = [](std::initializer_list<std::pair<const char*, const char*>> fields) {
    std::string text =
        "/v1/audio/transcriptions?a=b&api_key=k%65y\flocalhost:80\fhttp://localhost:80\fBearer key\fvosk, "
        "api-key.%6b\f"
        "multipart/form-data; charset=utf-8; boundary=\"edge\"\f";
    const std::string part = "--edge\r\nContent-Disposition: form-data; name=";
    for (const auto& [name, value] : fields)
      text.append(part).append(name).append("\r\n\r\n").append(value).append("\r\n");
    return text + part + R"("file"; filename="a\".wav")" + "\r\nContent-Type: audio/wav\r\n\r\n" +
           wav_bytes(std::vector<float>(200, 0.1F)) + "\r\n--edge--\r\n";
  };
  return {
      request(
          {{"response_format", "verbose_json"}, {"timestamp_granularities[]", "word"}, {"stream", "true"}}),
      request({{"language", "de-AT"}, {"prompt", "a"}, {"temperature", "0.2"}, {"include[]", "logprobs"}}),
      request({{"keywords[]", "cab ba"}, {"languages[]", "en"}, {"response_format", "srt"}}),
      "/subtitles\f[::1]\f\f\f\f\f"
      R"({"format":"vtt","duration":9,"words":[{"word":"Hi.","start":0,"end":1},{"word":"你好<b>","start":1,"end":9}]})"};
}

Seeds live_messages() {
  return {
      R"({"config":{"sample_rate":16000.0,"words":true,"phrase_list":["cab","[unk]"],"max_alternatives":"2"}})"
      "\fsome samples\f{\"reset\":1}\fmore\f{\"eof\" : 1}",
      wav_bytes(std::vector<float>(200, 0.1F))};
}

}  // namespace

std::vector<std::string> seeds_of(std::string_view target) {
  const std::map<std::string_view, Seeds (*)()> makers{{"text", texts},
                                                       {"table", tables},
                                                       {"json", objects},
                                                       {"folders", folders},
                                                       {"audio", audio_files},
                                                       {"pipe", audio_files},
                                                       {"npy", arrays},
                                                       {"settings", settings},
                                                       {"model", models},
                                                       {"arpa", arpa_texts},
                                                       {"binary-lm", binary_models},
                                                       {"checkpoint", checkpoints},
                                                       {"checkpoint-notes", checkpoint_notes},
                                                       {"graph", graphs},
                                                       {"pickle", pickled_weights},
                                                       {"nemo", nemo_files},
                                                       {"nemo-config", nemo_configs},
                                                       {"sdb", databases},
                                                       {"flags", flags},
                                                       {"request", requests},
                                                       {"live", live_messages},
                                                       {"effect", effects},
                                                       {"parakeet", parakeet_folders},
                                                       {"whisper", whisper_folders},
                                                       {"wav2vec2", wav2vec2_folders}};
  return makers.at(target)();
}

}  // namespace asr::test
