// Starts each line of a program's diagnostics with "simulated", so that nobody mistakes its figures for a
// real GPU's.

#include <iostream>
#include <streambuf>
#include <string_view>

namespace asr::sim {
namespace {

class LabelledErrors final : public std::streambuf {
 public:
  LabelledErrors() : plain_(std::cerr.rdbuf(this)) {}
  LabelledErrors(const LabelledErrors&) = delete;
  LabelledErrors& operator=(const LabelledErrors&) = delete;
  ~LabelledErrors() override { std::cerr.rdbuf(plain_); }

 private:
  int overflow(int character) override {
    constexpr std::string_view label = "simulated: ";
    const bool ends_line = character == '\n' || character == '\r';
    if (at_start_ && !ends_line) plain_->sputn(label.data(), label.size());
    at_start_ = ends_line;
    return plain_->sputc(static_cast<char>(character));
  }

  std::streambuf* plain_;
  bool at_start_ = true;
};

LabelledErrors labelled_errors;

}  // namespace
}  // namespace asr::sim
