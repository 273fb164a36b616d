#include "terminal/row_errors.h"

#include "terminal/console.h"

namespace asr::app {

RowErrors::RowErrors(const Manifest& inputs) : inputs_(inputs), count_(std::ssize(inputs.skipped)) {
  for (const std::string& note : inputs.notes) print_note(note);
  for (const SkippedRow& row : inputs.skipped) print_error(inputs.describe(row));
}

void RowErrors::operator()(const Utterance& input, const Error& error) const {
  print_error(input.place.line > 0 ? inputs_.describe({input.place, describe(error)}) : describe(error));
  ++count_;
}

bool RowErrors::attempt(const Utterance& input, FunctionRef<void()> work) const {
  try {
    work();
    return true;
  } catch (const StandardOutputError&) {
    throw;
  } catch (const Error& error) {
    (*this)(input, error);
    return false;
  }
}

}  // namespace asr::app
