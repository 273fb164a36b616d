#include "support/deepspeech_files.h"

#include <opus.h>

#include <array>
#include <memory>

#include "asr/core/crc32c.h"
#include "asr/core/random.h"

namespace asr::test {
namespace {

template <class Value>
std::string fixed(Value value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Value>
std::string big_endian(std::size_t value) {
  const std::string bytes = fixed(static_cast<Value>(value));
  return {bytes.rbegin(), bytes.rend()};
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value /= 128) bytes += static_cast<char>(128 + (value % 128));
  return bytes + static_cast<char>(value);
}

std::string field(std::uint64_t id, std::uint64_t number) { return varint(8 * id) + varint(number); }
std::string field(std::uint64_t id, const std::string& bytes) {
  return varint((8 * id) + 2) + varint(bytes.size()) + bytes;
}

std::string shape_of(const StoredArray& array) {
  std::string axes;
  for (const Index extent : array.shape) axes += field(2, field(1, extent));
  return axes;
}

std::string bytes_of(const StoredArray& array) {
  return {reinterpret_cast<const char*>(array.values.data()), array.values.size() * sizeof(float)};
}

std::string entry(const std::string& key, const std::string& value) {
  return varint(0) + varint(key.size()) + varint(value.size()) + key + value;
}

// Appends a block to a checkpoint's index table, and returns the block's handle (its offset and size).
std::string add_block(std::string& table, const std::string& entries) {
  const std::string block = entries + fixed(0U) + fixed(1U) + '\0';
  const std::string handle = varint(table.size()) + varint(block.size() - 1);
  table += block + fixed(masked_crc32c(block));
  return handle;
}

std::string attribute(const std::string& key, const std::string& value) {
  return field(5, field(1, key) + field(2, value));
}

std::string constant(const std::string& name, std::uint64_t type, const std::string& tensor) {
  return field(1, field(1, name) + field(2, "Const") + attribute("dtype", field(6, type)) +
                      attribute("value", field(8, field(1, type) + tensor)));
}

std::string with_size(const std::string& bytes) { return big_endian<std::uint32_t>(bytes.size()) + bytes; }

}  // namespace

StoredArrays deepspeech_weights(Index hidden, Index labels) {
  StoredArrays arrays;
  const auto add = [&](const std::string& layer, const char* matrix, Index inputs, Index outputs) {
    Random random = Random(1).fork(layer);
    for (StoredArray* array :
         {&(arrays[layer + matrix] = {{inputs, outputs}, std::vector<float>(inputs * outputs)}),
          &(arrays[layer + "bias"] = {{outputs}, std::vector<float>(outputs)})}) {
      for (float& value : array->values) value = random.uniform(-0.1F, 0.1F);
    }
  };
  add("layer_1/", "weights", 494, hidden);
  for (const char* layer : {"layer_2/", "layer_3/", "layer_5/"}) add(layer, "weights", hidden, hidden);
  add("cudnn_lstm/rnn/multi_rnn_cell/cell_0/cudnn_compatible_lstm_cell/", "kernel", 2 * hidden, 4 * hidden);
  add("layer_6/", "weights", hidden, labels + 1);
  return arrays;
}

CheckpointParts checkpoint_parts(const StoredArrays& arrays) {
  CheckpointParts parts{entry("", field(1, 1))};
  for (const auto& [name, array] : arrays) {
    const std::string bytes = bytes_of(array);
    parts.entries +=
        entry(name, field(1, 1) + field(2, shape_of(array)) + field(4, parts.data.size()) +
                        field(5, bytes.size()) + varint((8 * 6) + 5) + fixed(masked_crc32c(bytes)));
    parts.data += bytes;
  }
  return parts;
}

std::string index_table(const std::string& entries) {
  std::string table;
  const std::string data = add_block(table, entries);
  std::string footer = add_block(table, "");
  footer += add_block(table, entry("z", data));
  footer.resize(40);
  return table + footer + fixed(0xDB4775248B80FB57ULL);
}

std::string write_checkpoint(const Scratch& folder, const std::string& name, const StoredArrays& arrays) {
  const CheckpointParts parts = checkpoint_parts(arrays);
  folder.write(name + "/train-7.index", index_table(parts.entries));
  folder.write(name + "/train-7.data-00000-of-00001", parts.data);
  folder.write(name + "/checkpoint", "model_checkpoint_path: \"train-7\"\n");
  return folder / name;
}

std::string frozen_graph(const StoredArrays& arrays, std::span<const std::string> labels, bool mapped) {
  std::string alphabet = fixed(static_cast<std::uint16_t>(labels.size()));
  for (auto label = static_cast<std::uint16_t>(labels.size()); label-- > 0;)
    alphabet += fixed(label) + fixed(static_cast<std::uint16_t>(labels[label].size())) + labels[label];
  std::string graph =
      constant("metadata_alphabet", 7, field(8, alphabet)) + constant("Minimum/y", 1, field(5, fixed(15.0F)));
  for (const auto& [name, value] : {std::pair{"version", 6},
                                    {"sample_rate", 8000},
                                    {"feature_win_len", 32},
                                    {"feature_win_step", 10},
                                    {"beam_width", 7}})
    graph += constant(std::string("metadata_") + name, 3, field(7, value));

  std::string regions;
  std::string directory;
  const auto add_region = [&](const std::string& name, const std::string& bytes) {
    directory += field(1, field(1, regions.size()) + field(2, "memmapped_package://" + name));
    regions += bytes;
  };
  for (const auto& [name, array] : arrays) {
    if (!mapped) {
      graph += constant(name, 1, field(2, shape_of(array)) + field(4, bytes_of(array)));
      continue;
    }
    add_region(name, bytes_of(array) + "padding");
    graph += field(1, field(1, name) + field(2, "ImmutableConst") + attribute("dtype", field(6, 1)) +
                          attribute("shape", field(7, shape_of(array))) +
                          attribute("memory_region_name", field(2, "memmapped_package://" + name)));
  }
  add_region(".", graph);
  return mapped ? regions + directory + fixed(regions.size()) : graph;
}

std::string sample_database(std::span<const std::pair<std::string, std::string>> rows) {
  const std::string schema =
      R"({"schema": [{"content": "speech", "mime-type": "audio/wav"}, {"content": "transcript", "mime-type": "text/plain"}]})";
  std::string records = big_endian<std::uint64_t>(rows.size());
  for (const auto& [audio, text] : rows) records += with_size(with_size(audio) + with_size(text));
  return "SAMPLEDB" + big_endian<std::uint64_t>(schema.size()) + schema +
         big_endian<std::uint64_t>(records.size()) + records;
}

std::string bare_opus(std::span<const float> samples) {
  constexpr int frames = 960;
  const std::unique_ptr<OpusEncoder, decltype(&opus_encoder_destroy)> encoder(
      opus_encoder_create(16000, 1, OPUS_APPLICATION_AUDIO, nullptr), opus_encoder_destroy);
  std::string bytes =
      big_endian<std::uint32_t>(2 * samples.size()) + big_endian<std::uint32_t>(16000) + "\1\2";
  std::vector<float> padded(samples.begin(), samples.end());
  padded.resize(samples.size() + frames);
  for (std::size_t at = 0; at < samples.size(); at += frames) {
    std::array<unsigned char, 4000> packet{};
    const int size = opus_encode_float(encoder.get(), &padded[at], frames, packet.data(), packet.size());
    bytes += big_endian<std::uint16_t>(size) + std::string(packet.begin(), packet.begin() + size);
  }
  return bytes;
}

}  // namespace asr::test
