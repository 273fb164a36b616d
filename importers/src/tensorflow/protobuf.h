#pragma once

// Reads protocol buffer messages without a schema, on top of protozero.

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "asr/core/error.h"

namespace asr::tensorflow {

/// The error for bytes that cannot be decoded. It names no file, so the caller catches it and adds the name.
class Malformed : public Error {
 public:
  using Error::Error;
};

/// Each `take_` function removes one value from the front of `bytes` and returns it. It throws Malformed if
/// too few bytes remain.
std::string_view take_bytes(std::string_view& bytes, std::uint64_t count);
std::uint64_t take_varint(std::string_view& bytes);
template <class Value>
Value take_fixed(std::string_view& bytes) {
  Value value;
  const std::string_view own = take_bytes(bytes, sizeof value);
  std::memcpy(&value, own.data(), own.size());
  return value;
}

/// A decoded message, which refers to the encoded bytes without copying them. As in proto3, a missing field
/// reads as zero or empty, and if a field occurs several times the last value counts.
class Message {
 public:
  explicit Message(std::string_view bytes);

  std::uint64_t number(int field) const;
  std::string_view bytes(int field) const;
  Message message(int field) const { return Message(bytes(field)); }
  /// The encoded bytes of every occurrence of a repeated field. Concatenated, they are the same for packed
  /// and unpacked numbers.
  std::vector<std::string_view> all(int field) const;

 private:
  struct Field {
    std::uint64_t id;
    std::uint64_t number;
    std::string_view bytes;
  };

  void add_fields(std::string_view bytes);
  Field last(int field) const;

  std::vector<Field> fields_;
};

}  // namespace asr::tensorflow
