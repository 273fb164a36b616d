#include "tensorflow/protobuf.h"

#include <algorithm>
#include <utility>

namespace asr::tensorflow {

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) throw Malformed("a record runs past its end");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = take_fixed<std::uint8_t>(bytes);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw Malformed("a number has no end");
}

Message::Message(std::string_view bytes) {
  constexpr std::size_t most_fields = 1U
                                      << 20U;  // each takes sixteen times the least that it has in the file
  while (!bytes.empty()) {
    if (fields_.size() == most_fields) throw Malformed("a record has too many parts");
    const std::uint64_t tag = take_varint(bytes);
    Field& field = fields_.emplace_back(Field{tag >> 3U});
    const std::string_view start = bytes;
    switch (tag & 7U) {
      case 0: field.number = take_varint(bytes); break;
      case 1: field.number = take_fixed<std::uint64_t>(bytes); break;
      case 2: field.bytes = take_bytes(bytes, take_varint(bytes)); continue;
      case 5: field.number = take_fixed<std::uint32_t>(bytes); break;
      default: throw Malformed("a record is of no known kind");
    }
    field.bytes = start.substr(0, start.size() - bytes.size());
  }
}

Message::Field Message::last(int field) const {
  const auto found =
      std::ranges::find(fields_.rbegin(), fields_.rend(), static_cast<std::uint64_t>(field), &Field::id);
  return found == fields_.rend() ? Field() : *found;
}

std::uint64_t Message::number(int field) const { return last(field).number; }

std::string_view Message::bytes(int field) const { return last(field).bytes; }

std::vector<std::string_view> Message::all(int field) const {
  std::vector<std::string_view> found;
  for (const Field& each : fields_) {
    if (std::cmp_equal(each.id, field)) found.push_back(each.bytes);
  }
  return found;
}

}  // namespace asr::tensorflow
