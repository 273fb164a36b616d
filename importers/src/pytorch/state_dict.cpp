// torch.save writes a pickle that describes each tensor as a strided view of a storage, and writes the
// storages' raw bytes apart from it.

#include "pytorch/state_dict.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "pytorch/pickle.h"
#include "unpack.h"

namespace asr::pytorch {
namespace {

using Kind = Object::Kind;

// A tensor as the pickle describes it. The offset and the strides count elements.
struct TensorView {
  std::string name;
  std::string_view storage_key;
  const StorageType* type = nullptr;
  Index offset = 0;
  Shape shape;
  std::vector<Index> strides;
};

using Storages = std::map<std::string_view, MappedFile>;

bool is_count(const Object* value) { return value->kind == Kind::integer && value->integer >= 0; }

bool is_tuple_of_counts(const Object* value) {
  return value->kind == Kind::tuple && value->items.size() <= Shape::max_rank &&
         std::ranges::all_of(value->items, is_count);
}

std::vector<Index> counts_in(const Object* tuple) {
  std::vector<Index> counts(tuple->items.size());
  std::ranges::transform(tuple->items, counts.begin(), &Object::integer);
  return counts;
}

TensorView describe_tensor(const std::string& file_name, const std::string& name, const Object& tensor) {
  const auto check = [&](bool holds, std::string_view fault) {
    if (!holds) fail_damaged(file_name, fmt::format("tensor {} {}", ascii_excerpt(name), fault));
  };
  // (storage, offset, shape, strides, requires_grad, hooks[, flags])
  const std::vector<const Object*>& arguments = tensor.items[0]->items;
  check(arguments.size() >= 6 && arguments[0]->kind == Kind::storage, "has no storage");
  // The flags mark a view whose values are the negated or conjugated stored ones.
  if (arguments.size() > 6 && !arguments[6]->items.empty())
    fail_not_tensors(file_name, "the lazily negated tensor " + ascii_excerpt(name));
  // ("storage", class, key, device, elements[, view]). Only PyTorch before 1.0 wrote views of storages.
  const std::vector<const Object*>& id = arguments[0]->items[0]->items;
  check(id.size() >= 5 && id[0]->text == "storage" && id[1]->kind == Kind::storage_class &&
            id[2]->kind == Kind::text && id[2]->text.size() <= 100 &&
            (id.size() == 5 || id[5]->kind == Kind::none),
        "has a malformed storage");
  check(is_count(arguments[1]) && is_tuple_of_counts(arguments[2]) && is_tuple_of_counts(arguments[3]) &&
            arguments[2]->items.size() == arguments[3]->items.size(),
        "has an impossible offset, shape or strides");
  try {
    return {.name = name,
            .storage_key = id[2]->text,
            .type = id[1]->storage_type,
            .offset = arguments[1]->integer,
            .shape = Shape(counts_in(arguments[2])),
            .strides = counts_in(arguments[3])};
  } catch (const Error& error) {
    throw error.at(file_name + ": tensor " + ascii_excerpt(name));  // Shape limits the number of elements.
  }
}

std::vector<TensorView> describe_tensors(const std::string& file_name, const Object& dict) {
  constexpr std::size_t most_tensors = 100'000;
  constexpr std::size_t longest_name = 1000;
  if (dict.kind != Kind::dict) fail_not_tensors(file_name, "something other than a dict");
  if (dict.items.size() > 2 * most_tensors)
    fail_damaged(file_name, fmt::format("it lists over {} tensors", most_tensors));
  std::vector<TensorView> views;
  for (std::size_t i = 0; i < dict.items.size(); i += 2) {
    const Object& key = *dict.items[i];
    const Object& value = *dict.items[i + 1];
    if (key.kind != Kind::text || key.text.size() > longest_name)
      fail_not_tensors(file_name, "a key that is not a name");
    if (value.kind != Kind::tensor)
      fail_not_tensors(file_name, fmt::format("\"{}\", which is not a tensor", ascii_excerpt(key.text)));
    views.push_back(describe_tensor(file_name, std::string(key.text), value));
  }
  return views;
}

// Whether every element of a tensor that is not empty lies in a storage of this many elements.
bool fits_in(const TensorView& view, Index elements) {
  Index room = elements - 1 - view.offset;
  for (int axis = 0; axis < view.shape.rank() && room >= 0; ++axis) {
    const Index steps = view.shape[axis] - 1;
    if (steps > 0 && view.strides[axis] > room / steps) return false;
    room -= steps * view.strides[axis];
  }
  return room >= 0;
}

bool is_contiguous(const TensorView& view) {
  Index expected = 1;
  for (int axis = view.shape.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != expected) return false;
    expected *= view.shape[axis];
  }
  return true;
}

// Copies a strided tensor, whose first element is at `first`, to `out` in row-major order.
void gather(const TensorView& view, const char* first, char* out) {
  const std::size_t element_bytes = view.type->element_bytes;
  const std::vector<Index> extents(view.shape.begin(), view.shape.end());
  std::vector<Index> position(extents.size());
  Index source = 0;
  for (Index i = 0; i < view.shape.elements(); ++i) {
    std::memcpy(out + (i * element_bytes), first + (source * element_bytes), element_bytes);
    for (Index axis = std::ssize(extents) - 1; axis >= 0; --axis) {
      if (position[axis] + 1 < extents[axis]) {
        ++position[axis];
        source += view.strides[axis];
        break;
      }
      source -= std::exchange(position[axis], 0) * view.strides[axis];
    }
  }
}

StoredTensors bind_to_storages(const std::string& file_name, const std::vector<TensorView>& views,
                               const Storages& storages) {
  // With a stride of zero, or many views, a tiny storage can describe tensors of any size. The factor leaves
  // room for tied weights.
  std::size_t budget = limits::mib;
  for (const auto& [key, storage] : storages) budget += 4 * storage.size;

  StoredTensors tensors;
  for (const TensorView& view : views) {
    const auto check = [&](bool holds, std::string_view fault) {
      if (!holds) fail_damaged(file_name, fmt::format("tensor {} {}", ascii_excerpt(view.name), fault));
    };
    const std::size_t element_bytes = view.type->element_bytes;
    StoredTensor& tensor = tensors[view.name] = {.file_name = file_name,
                                                 .type = std::string(view.type->element_type),
                                                 .shape = view.shape,
                                                 .bytes = view.shape.elements() * element_bytes};
    if (tensor.bytes == 0) {
      tensor.data = allocate_bytes(0).data;
      continue;
    }
    const auto found = storages.find(view.storage_key);
    check(found != storages.end(), "has no data");
    const MappedFile& storage = found->second;
    check(fits_in(view, static_cast<Index>(storage.size / element_bytes)), "does not lie inside its storage");
    check(tensor.bytes <= budget, "is far larger than the stored data");
    budget -= tensor.bytes;
    char* const first = storage.data.get() + (view.offset * element_bytes);
    if (is_contiguous(view)) {
      tensor.data = {storage.data, first};
      continue;
    }
    tensor.data = allocate_bytes(tensor.bytes).data;
    gather(view, first, tensor.data.get());
  }
  return tensors;
}

// The archive has one folder, of any name, with the pickle in data.pkl and each storage in data/KEY.
StoredTensors read_zip_format(const std::string& file_name, const MappedFile& file) {
  const ArchiveFiles files = unpack_zip(file_name, file);
  ArchiveFiles records;
  for (const auto& [path, contents] : files) records[path.substr(path.find('/') + 1)] = contents;
  require(records.contains("data.pkl"),
          "{}: is a zip archive without data.pkl; give a file that torch.save wrote", file_name);
  require(records["byteorder"].bytes() != "big", ErrorKind::unsupported,
          "{}: was written on a big-endian machine; load it in PyTorch, and save it again", file_name);

  constexpr std::string_view storage_folder = "data/";
  Storages storages;
  for (const auto& [path, contents] : records) {
    if (path.starts_with(storage_folder))
      storages[std::string_view(path).substr(storage_folder.size())] = contents;
  }
  std::string_view bytes = records["data.pkl"].bytes();
  const Pickle pickle(file_name, bytes);
  return bind_to_storages(file_name, describe_tensors(file_name, pickle.root()), storages);
}

// The file has five pickles: a magic number, a version, facts about the machine, the state dict, and the
// storages' keys. Then each storage follows, as an 8-byte count and that many little-endian elements.
StoredTensors read_legacy_format(const std::string& file_name, const MappedFile& file) {
  std::string_view bytes = file.bytes();
  for (int skipped = 0; skipped < 3; ++skipped) const Pickle header(file_name, bytes);
  const std::vector<TensorView> views = describe_tensors(file_name, Pickle(file_name, bytes).root());
  std::map<std::string_view, const StorageType*> types;
  for (const TensorView& view : views) types[view.storage_key] = view.type;

  const Pickle keys(file_name, bytes);
  Storages storages;
  for (const Object* key : keys.root().items) {
    const auto type = types.find(key->text);
    if (type == types.end()) fail_damaged(file_name, "it has a storage that no tensor uses");
    std::uint64_t elements = 0;
    if (bytes.size() < sizeof(elements)) fail_damaged(file_name, "a storage is missing");
    std::memcpy(&elements, bytes.data(), sizeof(elements));
    bytes.remove_prefix(sizeof(elements));
    if (elements > bytes.size() / type->second->element_bytes)
      fail_damaged(file_name, "a storage runs past the end of the file");
    const std::size_t size = elements * type->second->element_bytes;
    storages[key->text] = {{file.data, file.data.get() + (file.size - bytes.size())}, size};
    bytes.remove_prefix(size);
  }
  return bind_to_storages(file_name, views, storages);
}

}  // namespace

StoredTensors read_state_dict(const std::string& file_name, const MappedFile& file) {
  constexpr std::string_view legacy_magic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
  const std::string_view start = file.bytes().substr(0, 32);
  if (start.starts_with("PK\3\4")) return read_zip_format(file_name, file);
  if (start.find(legacy_magic) != std::string_view::npos) return read_legacy_format(file_name, file);
  fail_damaged(file_name, start.empty() ? "it is empty" : "it does not start as the files of torch.save do");
}

}  // namespace asr::pytorch
