// Tests the reader of PyTorch's pickled weights, on the files of fixtures/make_pickles.py.

#include "asr/core/file.h"
#include "asr/importers/load_model.h"
#include "pytorch/state_dict.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/same_model.h"

namespace asr::test {
namespace {

using namespace std::string_literals;

MappedFile pickle_fixture(const std::string& name) { return map_file(stored_file("pickles/" + name)); }

std::string pickle_error(std::string bytes) {
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return error_of([&] { pytorch::read_state_dict("weights.bin", {{owner, owner->data()}, owner->size()}); });
}

// A file in the old format, with this pickle as its state dict, and a storage "0" of six floats.
std::string legacy_file(const std::string& pickle) {
  return "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19.N.N."s + pickle + ".]U\1" + "0a." +
         "\6\0\0\0\0\0\0\0"s + std::string(24, '\0');
}

// The error for a state dict with one tensor, "w", which is a view of that storage.
std::string view_error(Index offset, const std::vector<Index>& shape, const std::vector<Index>& strides) {
  const auto number = [](Index value) {
    return "\x8A\x08" + std::string(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  std::string view = number(offset);
  for (const std::vector<Index>& values : {shape, strides}) {
    view += '(';
    for (const Index value : values) view += number(value);
    view += 't';
  }
  const std::string storage = "(U\7storagectorch\nFloatStorage\nU\1"s + "0U\3cpuK\6NtQ";
  return pickle_error(legacy_file("}U\1wctorch._utils\n_rebuild_tensor_v2\n(" + storage + view + "\x89}tRs"));
}

}  // namespace

TEST_CASE("Pickled tensors of every type and layout have PyTorch's values, in each format", "[import]") {
  const StoredTensors expected = SafetensorsFile("views", pickle_fixture("views.safetensors")).tensors();
  for (const std::string format : {"zip", "zip64", "protocol4", "legacy"}) {
    const MappedFile file = pickle_fixture("views-" + format + ".bin");
    const StoredTensors tensors = pytorch::read_state_dict(format, file);
    REQUIRE(tensors.size() == expected.size());
    for (const auto& entry : expected) {
      CAPTURE(format, entry.first);
      const StoredTensor& theirs = entry.second;
      const StoredTensor& ours = tensors.at(entry.first);
      CHECK(ours.type == theirs.type);
      CHECK(ours.shape == theirs.shape);
      CHECK(std::string(ours.data.get(), ours.bytes) == std::string(theirs.data.get(), theirs.bytes));
    }
    // Contiguous tensors are not copied.
    const StoredTensor& whole = tensors.at("whole");
    const std::size_t start = file.bytes().find(std::string_view(whole.data.get(), whole.bytes));
    CHECK((whole.data.get() == file.data.get() + start));
    CHECK((tensors.at("offset").data.get() == whole.data.get() + (12 * sizeof(float))));
  }
}

TEST_CASE("pytorch_model.bin, whole or in shards, gives the same model as its safetensors", "[import]") {
  const StoredModel expected = load_model(stored_file("wav2vec2/group"));
  for (const std::string form : {"whole", "shards"}) {
    CAPTURE(form);
    const Scratch folder;
    std::filesystem::copy(stored_file("wav2vec2/group"), folder / "model");
    std::filesystem::remove(folder / "model/model.safetensors");
    CHECK(error_of([&] { load_model(folder / "model"); }) ==
          Mentions{"no model.safetensors or pytorch_model"});
    std::filesystem::copy(stored_file("pickles/" + form), folder / "model");
    check_same_model(load_model(folder / "model"), expected);
  }
}

TEST_CASE("A pickle that holds more than tensors is refused by name, with the cure", "[import]") {
  const auto error = [](const char* name) { return pickle_error(std::string(pickle_fixture(name).bytes())); };
  CHECK(error("module.bin") == Mentions{"weights.bin", "torch.nn.modules.linear.Linear", "state_dict()"});
  CHECK(error("checkpoint.bin") == Mentions{"\"epoch\", which is not a tensor", "state_dict()"});
  CHECK(error("negated.bin") == Mentions{"negated tensor weight"});
  CHECK(pickle_error(legacy_file("cbuiltins\nprint\n)R")) == Mentions{"builtins.print"});
  CHECK(pickle_error(legacy_file("U\10builtinsU\5print\x93)R")) == Mentions{"builtins.print"});
  CHECK(pickle_error(legacy_file("(ibuiltins\nprint\n")) == Mentions{"opcode 0x69"});
  CHECK(pickle_error(legacy_file("]")) == Mentions{"other than a dict"});
}

TEST_CASE("A pickled tensor must lie inside its storage", "[import]") {
  constexpr Index huge = Index{1} << 62;
  CHECK(view_error(0, {2, 3}, {3, 1}) == "no error");
  CHECK(view_error(5, {1, 1}, {huge, huge}) == "no error");
  CHECK(view_error(0, {1, 3, 2}, {huge, 1, 3}) == "no error");
  CHECK(view_error(1, {2, 3}, {3, 1}) == Mentions{"tensor w", "inside its storage"});
  CHECK(view_error(6, {}, {}) == Mentions{"inside its storage"});
  CHECK(view_error(huge, {1}, {1}) == Mentions{"inside its storage"});
  CHECK(view_error(0, {5}, {huge}) == Mentions{"inside its storage"});
  CHECK(view_error(-1, {2}, {1}) == Mentions{"impossible"});
  CHECK(view_error(5, {2}, {-1}) == Mentions{"impossible"});
  CHECK(view_error(0, {2, 3}, {1}) == Mentions{"impossible"});
  CHECK(view_error(0, {huge, huge}, {0, 0}) == Mentions{"tensor w", "no tensor can have the shape"});
  CHECK(view_error(0, {Index{1} << 40}, {0}) == Mentions{"far larger"});
}

TEST_CASE("Tensors may share a storage, but not so many that their copies would fill the memory",
          "[import]") {
  const auto error = [](int views) {
    std::string pickle = "}U\1wctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nFloatStorage\nU\1"s +
                         "0U\3cpuK\6NtQK\0K\6\x85K\1\x85\x89}tRq\1s"s;
    for (int i = 0; i < views; ++i) pickle += "U\6" + std::to_string(100'000 + i) + "h\1s";
    return pickle_error(legacy_file(pickle));
  };
  CHECK(error(3) == "no error");
  CHECK(error(50'000) == Mentions{"far larger"});
}

TEST_CASE("A pickle that is cut short, malformed or over a limit is refused", "[import]") {
  for (const char* name : {"views-zip.bin", "views-legacy.bin"}) {
    const std::string whole(pickle_fixture(name).bytes());
    for (std::size_t size = 0; size < whole.size(); size += 97)
      CHECK(pickle_error(whole.substr(0, size)) == Mentions{"weights.bin", "cut short", "copy it again"});
  }
  CHECK(pickle_error(legacy_file(std::string(100, '('))) == Mentions{"nested too deeply"});
  CHECK(pickle_error(legacy_file("h\7")) == Mentions{"never stored"});
  CHECK(pickle_error(legacy_file("N(\x85")) == Mentions{"lacks a value"});
  CHECK(pickle_error(legacy_file("}q\1U\1kh\1s")) == Mentions{"\"k\", which is not a tensor"});  // a cycle
  CHECK(pickle_error(legacy_file(std::string(std::size_t{9} * 2'000'001, '\x95'))) ==
        Mentions{"over the limit"});
}

}  // namespace asr::test
