#pragma once

// Protocol buffers' wire format, read without a schema.

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "asr/core/error.h"

namespace asr::tensorflow {

/// Says what is wrong, but not in which file.
class Malformed : public Error {
 public:
  using Error::Error;
};

/// Each takes from the start of `bytes`.
std::string_view take_bytes(std::string_view& bytes, std::uint64_t count);
std::uint64_t take_varint(std::string_view& bytes);
template <class Value>
Value take_fixed(std::string_view& bytes) {
  Value value;
  const std::string_view own = take_bytes(bytes, sizeof value);
  std::memcpy(&value, own.data(), own.size());
  return value;
}

/// Views the bytes. A missing field is zero or empty; of several, the last counts.
class Message {
 public:
  explicit Message(std::string_view bytes);

  std::uint64_t number(int field) const;
  std::string_view bytes(int field) const;
  Message message(int field) const { return Message(bytes(field)); }
  /// Each occurrence, as it is encoded; so repeated numbers read alike whether or not they are packed.
  std::vector<std::string_view> all(int field) const;

 private:
  struct Field {
    std::uint64_t id;
    std::uint64_t number;
    std::string_view bytes;
  };

  Field last(int field) const;

  std::vector<Field> fields_;
};

}  // namespace asr::tensorflow
