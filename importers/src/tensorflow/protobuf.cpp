#include "tensorflow/protobuf.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <utility>

namespace asr::tensorflow {

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) throw Malformed("a record runs past the end of its data");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

std::uint64_t take_varint(std::string_view& bytes) {
  try {
    const char* next = bytes.data();
    const std::uint64_t value = protozero::decode_varint(&next, next + bytes.size());
    bytes.remove_prefix(next - bytes.data());
    return value;
  } catch (const protozero::exception&) {
    throw Malformed("a variable-length integer does not end");
  }
}

Message::Message(std::string_view bytes) {
  try {
    add_fields(bytes);
  } catch (const protozero::exception& error) {
    throw Malformed(std::string("a protocol buffer cannot be decoded: ") + error.what());
  }
}

void Message::add_fields(std::string_view bytes) {
  // A Field takes up to sixteen times the memory of its encoding, so the number of fields is limited.
  constexpr std::size_t most_fields = 1U << 20U;
  using protozero::pbf_wire_type;
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    if (fields_.size() == most_fields) throw Malformed("a protocol buffer has too many fields");
    Field& field = fields_.emplace_back(Field{reader.tag()});
    const std::string_view rest = bytes.substr(bytes.size() - reader.length());
    // protozero asserts if a getter does not match the wire type, so the wire type chooses the getter.
    switch (reader.wire_type()) {
      case pbf_wire_type::varint: field.number = reader.get_uint64(); break;
      case pbf_wire_type::fixed64: field.number = reader.get_fixed64(); break;
      case pbf_wire_type::fixed32: field.number = reader.get_fixed32(); break;
      default: {
        // This is a length-delimited field: `next` has thrown for every other wire type.
        const protozero::data_view view = reader.get_view();
        field.bytes = {view.data(), view.size()};
        continue;
      }
    }
    field.bytes = rest.substr(0, rest.size() - reader.length());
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
