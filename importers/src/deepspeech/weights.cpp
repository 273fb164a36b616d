// Converts DeepSpeech's TensorFlow variables to asr's parameter names and layouts.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "asr/core/check.h"
#include "asr/models/layers/conv.h"
#include "deepspeech/import.h"

namespace asr::deepspeech {
namespace {

using tensorflow::TensorSet;

const std::string cell = "cudnn_lstm/rnn/multi_rnn_cell/cell_0/cudnn_compatible_lstm_cell/";
const std::string opaque = "cudnn_lstm/opaque_kernel";
// For each LSTM gate in asr's order (i, f, g, o), its position in TensorFlow's order (i, g, f, o).
constexpr std::array<Index, 4> their_gate{0, 2, 1, 3};

Index columns_of(const TensorSet& tensors, const std::string& name) {
  const std::vector<Index>& shape = tensors.shape(name);
  require(shape.size() == 2 && shape[1] >= 1 && shape[1] <= 1'000'000,
          "{}: tensor {} is not a weight matrix; give a model of DeepSpeech's own network", tensors.file(),
          name);
  return shape[1];
}

// A view of a row-major matrix of unaligned floats, whose rows start `stride` elements apart.
struct Matrix {
  std::string_view bytes;
  Index stride = 0;

  void copy(Index row, Index column, Index count, float* to) const {
    std::memcpy(to, &bytes[((row * stride) + column) * sizeof(float)], count * sizeof(float));
  }
  Matrix from(Index row, Index column) const {
    return {bytes.substr(((row * stride) + column) * sizeof(float)), stride};
  }

  // Transposes tile by tile, because addresses that are a power of two apart evict each other from the cache.
  void transpose(Index rows, Index columns, float* to) const {
    constexpr Index side = 64;
    std::array<std::array<float, side>, side> tile{};
    for (Index column = 0; column < columns; column += side) {
      const Index width = std::min(side, columns - column);
      for (Index row = 0; row < rows; row += side) {
        const Index height = std::min(side, rows - row);
        for (Index r = 0; r < height; ++r) copy(row + r, column, width, tile[r].data());
        for (Index c = 0; c < width; ++c) {
          for (Index r = 0; r < height; ++r) to[((column + c) * rows) + row + r] = tile[r][c];
        }
      }
    }
  }
};

// Converts one full set of tensors: the weights, or one of Adam's two moments. `slot` is the suffix of that
// set's TensorFlow names, such as "/Adam", and `prefix` starts asr's names for it, such as "mean/".
class Converter {
 public:
  Converter(TensorSet& source, const Architecture& architecture, std::string prefix, std::string slot)
      : source_(source), architecture_(architecture), prefix_(std::move(prefix)), slot_(std::move(slot)) {}

  std::map<std::string, Tensor> tensors;

  void add_dense_layers() {
    for (const auto& [ours, theirs] : {std::pair{0, 1}, {1, 2}, {2, 3}, {4, 5}}) {
      const std::string to = fmt::format("layers.{}.", ours);
      const std::string from = fmt::format("layer_{}/", theirs);
      const Shape shape = ours == 0 ? Shape{hidden_, first_layer_.kernel, 1, architecture_.input().width()}
                                    : Shape{hidden_, hidden_};
      const Index inputs = shape.elements() / hidden_;
      const Matrix weights = read(from + "weights", {inputs, hidden_});
      weights.transpose(inputs, hidden_, make(to + "weight", shape));
      add_vector(to + "bias", from + "bias");
      if (!first_layer_.epilogue.norm) continue;
      add_vector(to + "norm.scale", from + "LayerNorm/gamma");
      add_vector(to + "norm.shift", from + "LayerNorm/beta");
    }
  }

  void add_output(std::span<const Index> kept, Index classes) {
    const Matrix weights = read("layer_6/weights", {hidden_, classes});
    const Matrix biases = read("layer_6/bias", {classes});
    float* const weight = make("output.weight", {std::ssize(kept), hidden_});
    float* const bias = make("output.bias", {std::ssize(kept)});
    for (Index row = 0; row < std::ssize(kept); ++row) {
      weights.from(0, kept[row]).transpose(hidden_, 1, weight + (row * hidden_));
      biases.copy(0, kept[row], 1, bias + row);
    }
  }

  // TensorFlow's LSTM kernel has the rows of the input weights first, and then those of the recurrent
  // weights.
  void add_lstm() {
    const Matrix kernel = read(cell + "kernel", {2 * hidden_, 4 * hidden_});
    const Matrix biases = read(cell + "bias", {4 * hidden_});
    const auto [input, recurrent, bias] = make_lstm();
    for (Index gate = 0; gate < 4; ++gate) {
      const Index column = their_gate.at(gate) * hidden_;
      kernel.from(0, column).transpose(hidden_, hidden_, input + (gate * hidden_ * hidden_));
      kernel.from(hidden_, column).transpose(hidden_, hidden_, recurrent + (gate * hidden_ * hidden_));
      biases.copy(0, column, hidden_, bias + (gate * hidden_));
    }
  }

  // cuDNN's opaque parameter buffer holds the input weights, the recurrent weights and two biases. The second
  // bias is left out, because its Adam moments equal those of the first.
  void add_opaque_lstm() {
    const Index matrix = 4 * hidden_ * hidden_;
    const Matrix block = read(opaque, {(2 * matrix) + (8 * hidden_)});
    const auto [input, recurrent, bias] = make_lstm();
    block.copy(0, 0, matrix, input);
    block.copy(0, matrix, matrix, recurrent);
    block.copy(0, 2 * matrix, 4 * hidden_, bias);
  }

 private:
  Matrix read(const std::string& name, const Shape& shape) {
    const std::string_view bytes = source_.floats(name + slot_, shape);
    std::uint32_t faults = 0;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &bytes[at], sizeof value);
      faults |= static_cast<std::uint32_t>(!std::isfinite(value));
    }
    require(faults == 0, "{}: tensor {} has values that are NaN or infinite; use an earlier checkpoint",
            source_.file(), name + slot_);
    return {bytes, shape[shape.rank() - 1]};
  }

  float* make(const std::string& name, const Shape& shape) {
    return (tensors[prefix_ + name] = Tensor::empty(host_, shape)).data();
  }

  std::array<float*, 3> make_lstm() {
    return {make("layers.3.input", {1, 4 * hidden_, hidden_}),
            make("layers.3.recurrent", {1, 4 * hidden_, hidden_}), make("layers.3.bias", {1, 4 * hidden_})};
  }

  void add_vector(const std::string& to, const std::string& from) {
    const Matrix values = read(from, {hidden_});
    values.copy(0, 0, hidden_, make(to, {hidden_}));
  }

  TensorSet& source_;
  const Architecture& architecture_;
  std::string prefix_;
  std::string slot_;
  const ConvConfig& first_layer_ = *architecture_.layers[0]->as<ConvConfig>();
  Index hidden_ = first_layer_.channels;
  Context host_;
};

// cuDNN does not document the layout of its opaque parameter buffer. The buffer's Adam moments are therefore
// used only if its weights equal the canonical LSTM kernel, which the checkpoint stores too.
bool opaque_is_in_order(TensorSet& source, const std::map<std::string, Tensor>& weights, Index hidden) {
  const Index elements = (8 * hidden * hidden) + (8 * hidden);
  if (!source.has(opaque + "/Adam") || source.shape(opaque) != std::vector{elements}) return false;
  std::string_view block = source.floats(opaque, {elements});
  return std::ranges::all_of(std::array{"layers.3.input", "layers.3.recurrent"}, [&](const char* name) {
    const Tensor& own = weights.at(name);
    return std::memcmp(tensorflow::take_bytes(block, own.bytes()).data(), own.raw(), own.bytes()) == 0;
  });
}

}  // namespace

Index count_labels(const TensorSet& tensors) { return columns_of(tensors, "layer_6/weights") - 1; }

StoredModel convert(TensorSet& tensors, Settings settings, const Labels& labels, Metadata metadata,
                    bool with_moments) {
  settings.hidden = columns_of(tensors, "layer_1/weights");
  settings.layer_norm = tensors.has("layer_1/LayerNorm/gamma");
  ModelDescription description;
  description.architecture = settings.architecture(tensors.file());
  description.text_rules.style = TextRules::Style::off;
  description.vocabulary = Bytes();
  std::vector<Index> kept(labels.size());
  std::iota(kept.begin(), kept.end(), 0);
  if (labels != Bytes::spellings()) {
    description.vocabulary = alphabet_of(labels);
    description.text_rules = TextRules::for_symbols(alphabet_of(labels).symbols());
    if (!alphabet_of(labels).suits_normal_text()) description.text_rules.style = TextRules::Style::off;
    kept = trained_classes(labels);
  }
  const Index blank = count_labels(tensors);
  kept.push_back(blank);

  std::map<std::string, Tensor> all;
  const auto add = [&](const std::string& prefix, const std::string& slot) {
    Converter converter(tensors, description.architecture, prefix, slot);
    converter.add_dense_layers();
    converter.add_output(kept, blank + 1);
    if (slot.empty() || tensors.has(cell + "kernel" + slot)) {
      converter.add_lstm();
    } else if (opaque_is_in_order(tensors, all, settings.hidden)) {
      converter.add_opaque_lstm();
    }
    all.merge(converter.tensors);
  };
  add("", "");
  if (with_moments && tensors.has("layer_1/weights/Adam")) {
    add("mean/", "/Adam");
    add("variance/", "/Adam_1");
  }

  metadata.merge(description.to_metadata());
  StoredModel model({tensors.file(), std::move(metadata), std::move(all)}, std::move(description));
  model.original_labels = labels;
  if (const Index unused = std::ssize(labels) + 1 - std::ssize(kept); unused > 0)
    model.notes.push_back(
        fmt::format("{}: {} of its labels are repeats or not single characters; they were never trained, and "
                    "are left out",
                    tensors.file(), unused));
  return model;
}

}  // namespace asr::deepspeech
