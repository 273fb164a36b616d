#include "padded_labels.h"

#include <algorithm>

#include "asr/core/check.h"

namespace asr {

Index checked_blank(std::string_view op, std::span<const Labels> labels, Index classes,
                    std::optional<Index> blank) {
  const Index chosen = blank.value_or(classes - 1);
  require(chosen >= 0 && chosen < classes, "{}: the blank, {}, is not one of the {} classes", op, chosen,
          classes);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    for (const std::int32_t label : labels[row]) {
      require(label >= 0 && label < classes && label != chosen,
              "{}: utterance {} has the label {}, but there are {} classes and the blank is {}", op, row,
              label, classes, chosen);
    }
  }
  return chosen;
}

PaddedLabels::PaddedLabels(Context& ctx, std::span<const Labels> labels) {
  std::vector<std::int32_t> counts;
  for (const Labels& row : labels) counts.push_back(static_cast<std::int32_t>(row.size()));
  lengths = Lengths(ctx, std::move(counts));
  const Shape shape{lengths.batch(), lengths.longest()};
  Labels padded(shape.elements());
  for (Index row = 0; row < shape[0]; ++row)
    std::ranges::copy(labels[row], padded.begin() + (row * shape[1]));
  values = Tensor::from_host(ctx, shape, padded);
}

}  // namespace asr
