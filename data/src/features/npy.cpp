#include "asr/data/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/units.h"

namespace asr {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// Returns the text that follows a key in the Python dictionary of a .npy header.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at =
      header.find_first_not_of("':\" ", std::min(header.find(key), header.size()) + key.size());
  return header.substr(std::min(at, header.size()));
}

std::vector<Index> shape_of(std::string_view header) {
  std::string_view rest = value_of(header, "shape");
  rest = rest.substr(0, rest.find(')'));
  std::vector<Index> shape;
  for (std::size_t at = 0; (at = rest.find_first_of("0123456789")) != std::string_view::npos;)
    rest.remove_prefix(
        std::from_chars(rest.data() + at, rest.data() + rest.size(), shape.emplace_back(-1)).ptr -
        rest.data());
  return shape;
}

template <class Value>
Value load(std::string_view bytes, std::size_t index) {
  Value value{};
  std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
  return value;
}

}  // namespace

HostMatrix read_npy(const std::filesystem::path& path) {
  const std::string name = path.string();
  const std::string contents = read_file(path);
  std::string_view rest = contents;
  require(rest.starts_with(magic) && rest.size() >= 12, "{}: is not a .npy file; write it with numpy.save",
          name);
  const bool first_version = rest[6] == 1;
  const std::size_t length = first_version ? load<std::uint16_t>(rest, 4) : load<std::uint32_t>(rest, 2);
  rest.remove_prefix(first_version ? 10 : 12);
  const std::string_view header = rest.substr(0, length);
  rest.remove_prefix(header.size());

  const std::string_view type = value_of(header, "descr").substr(0, 3);
  require(type == "<f4" || type == "<f8",
          "{}: its values are not float32 or float64; convert them with astype", name);
  std::vector<Index> shape = shape_of(header);
  if (shape.size() == 3 && (shape[0] == 1 || shape[1] == 1)) shape.erase(std::ranges::find(shape, 1));
  require(shape.size() == 2 && shape[0] >= 0 && shape[1] > 0, "{}: must hold one array of [frames, classes]",
          name);
  const Index rows = shape[0];
  const Index columns = shape[1];
  const Index count = std::ssize(rest) / (type == "<f4" ? 4 : 8);
  require(rows <= count / columns, "{}: is cut short; write or copy it again", name);

  const bool by_column = value_of(header, "fortran_order").starts_with("True");
  HostMatrix matrix{columns, std::vector<float>(rows * columns)};
  for (Index i = 0; i < rows * columns; ++i) {
    const Index from = by_column ? (i % columns * rows) + (i / columns) : i;
    matrix.values[i] = type == "<f4" ? load<float>(rest, from) : static_cast<float>(load<double>(rest, from));
  }
  return matrix;
}

std::string npy_bytes(std::span<const float> values, Index columns) {
  std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}",
                                   std::ssize(values) / columns, columns);
  header.resize(round_up<std::size_t>(header.size() + 11, 64) - 11, ' ');
  header += '\n';
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(header.size()), 0};
  std::string bytes(magic);
  bytes.append(version_and_length.data(), version_and_length.size()).append(header);
  return bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

}  // namespace asr
