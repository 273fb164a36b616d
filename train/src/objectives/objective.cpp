#include "objectives/objective.h"

#include <array>

#include "asr/core/check.h"
#include "objectives/attention_decoder.h"
#include "objectives/ctc.h"
#include "objectives/transducer.h"

namespace asr {
namespace {

template <class Type>
constexpr ObjectiveType objective_row(std::string_view family) {
  const auto make = [](Model& model, const TrainingOptions& options) -> std::unique_ptr<Objective> {
    return std::make_unique<Type>(model, options);
  };
  return {family, make, Type::validate, Type::min_frames};
}

constexpr std::array objective_types{
    objective_row<CtcObjective>("ctc"),
    objective_row<TransducerObjective>("transducer"),
    objective_row<AttentionDecoderObjective>("attention_decoder"),
};

}  // namespace

const ObjectiveType& objective_type(const Architecture& architecture) {
  for (const ObjectiveType& type : objective_types) {
    if (type.family == architecture.head->family()) return type;
  }
  fail(ErrorKind::unsupported, "{} models cannot be trained, because the family has no training loss",
       architecture.head->title());
}

}  // namespace asr
