// Reads a TensorFlow checkpoint. Its .index file is a sorted table in LevelDB's format, which maps each
// tensor's name to its position in a data file.

#include "asr/core/check.h"
#include "asr/core/crc32c.h"
#include "asr/core/mapped_file.h"
#include "asr/models/safetensors.h"
#include "tensorflow/tensor_set.h"

namespace asr::tensorflow {
namespace {

using Visit = FunctionRef<void(const std::string& key, std::string_view value)>;

// Takes a block handle (an offset and a size) from `handle`, and returns that block of the table. Each block
// is followed by a byte that names its compression, and by a checksum.
std::string_view take_block(std::string_view& handle, std::string_view table) {
  take_bytes(table, take_varint(handle));
  const std::string_view start = table;
  const std::string_view block = take_bytes(table, take_varint(handle));
  const auto compression = take_fixed<std::uint8_t>(table);
  if (take_fixed<std::uint32_t>(table) != masked_crc32c(start.substr(0, block.size() + 1)))
    throw Malformed("a checksum is wrong");
  if (compression != 0) throw Malformed("it is compressed");
  return block;
}

// In a block, each key stores how long a prefix it shares with the previous key. The block ends with a list
// of restart offsets and their count, which are skipped.
void for_each_entry(std::string_view block, Visit visit) {
  constexpr std::size_t longest_key = 1024;
  std::string_view end = block.substr(block.size() - std::min(block.size(), sizeof(std::uint32_t)));
  const std::uint64_t trailer = sizeof(std::uint32_t) * (std::uint64_t{1} + take_fixed<std::uint32_t>(end));
  std::string_view entries = take_bytes(block, block.size() - trailer);
  for (std::string key; !entries.empty();) {
    const std::uint64_t shared = take_varint(entries);
    const std::uint64_t fresh = take_varint(entries);
    const std::uint64_t value_bytes = take_varint(entries);
    if (shared > key.size() || fresh > longest_key - shared) throw Malformed("a name is garbled");
    key.resize(shared);
    key += take_bytes(entries, fresh);
    visit(key, take_bytes(entries, value_bytes));
  }
}

void for_each_record(std::string_view table, Visit visit) {
  constexpr std::size_t footer_bytes = 48;
  if (table.size() < footer_bytes || !table.ends_with("\x57\xFB\x80\x8B\x24\x75\x47\xDB"))
    throw Malformed("it does not end as a checkpoint's index does");
  std::string_view footer = table.substr(table.size() - footer_bytes);
  take_varint(footer);  // Skips the offset and the size of the metaindex block, which is not used.
  take_varint(footer);
  std::size_t read = 0;
  for_each_entry(take_block(footer, table), [&](const std::string&, std::string_view handle) {
    const std::string_view block = take_block(handle, table);
    read += block.size();
    if (read > table.size()) throw Malformed("its blocks overlap");
    for_each_entry(block, visit);
  });
}

}  // namespace

TensorSet TensorSet::read_checkpoint(const std::filesystem::path& index) {
  TensorSet set;
  set.file_ = index.string();
  const MappedFile table = map_model_file(index);
  std::vector<std::string> shards;
  const auto open_shards = [&](const Message& header) {
    // The fields of a BundleHeaderProto are 1: num_shards and 2: endianness.
    if (header.number(2) != 0) throw Malformed("it is big-endian");
    for (std::uint64_t shard = 0; shard < header.number(1); ++shard) {
      shards.push_back(std::filesystem::path(index)
                           .replace_extension(fmt::format(".data-{:05}-of-{:05}", shard, header.number(1)))
                           .string());
      require(std::filesystem::exists(shards.back()), ErrorKind::not_found,
              "{}: is missing; copy it beside {}", shards.back(), index.filename().string());
      set.mappings_.push_back(map_model_file(shards.back()));
    }
  };
  const auto add = [&](const std::string& name, const Message& record) {
    // The fields of a BundleEntryProto are 1: dtype, 2: shape, 3: shard_id, 4: offset, 5: size and 6: crc32c.
    const std::uint64_t shard = record.number(3);
    const std::uint64_t offset = record.number(4);
    const std::uint64_t size = record.number(5);
    if (shard >= shards.size()) throw Malformed("tensor " + name + " is in no data file");
    const std::string_view data = set.mappings_[shard].bytes();
    if (offset > data.size() || size > data.size() - offset)
      throw DamagedFile(fmt::format("{}: is cut short at {} bytes, before the end of tensor {}",
                                    shards[shard], data.size(), name));
    // A string tensor's checksum is computed differently. It is not verified, since no such tensor is used.
    if (record.number(1) != string && masked_crc32c(data.substr(offset, size)) != record.number(6))
      throw DamagedFile(
          fmt::format("{}: tensor {} fails its checksum, so this file is damaged or belongs to another index",
                      shards[shard], name));
    set.entries_[name] = {record.number(1), shape_in(record.message(2)), data.substr(offset, size)};
  };
  try {
    for_each_record(table.bytes(), [&](const std::string& name, std::string_view value) {
      name.empty() && shards.empty() ? open_shards(Message(value)) : add(name, Message(value));
    });
  } catch (const Malformed& error) {
    fail_damaged(set.file_, error.what());
  }
  return set;
}

}  // namespace asr::tensorflow
