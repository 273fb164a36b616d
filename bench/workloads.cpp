#include "workloads.h"

#include "asr/selftest/catalog.h"

namespace asr::bench {
namespace {

using cases::Frames;

cases::CtcSize lattices(int batch, int time, Index labels, Index classes) {
  return {Frames(batch, time), cases::random_labels(batch, labels, classes), classes};
}

cases::Case ctc(int batch, int time, Index labels, Index classes) {
  return cases::ctc(lattices(batch, time, labels, classes));
}

}  // namespace

std::vector<Workload> workloads() {
  // A workload with no published benchmark shape uses one from our presets: 16 utterances of 4 s.
  const Frames frames(16, 100);
  constexpr Index width = 512;
  constexpr Index parameters = 4'650'000;
  return {
      {"ctc-chars", [] { return ctc(64, 150, 40, 28); }},
      {"ctc-long", [] { return ctc(16, 800, 200, 29); }},
      {"ctc-wide", [] { return ctc(64, 150, 20, 5000); }},
      {"lstm-small",
       [=] { return cases::lstm({frames, 512, {.hidden = 256, .bidirectional = true}, false, true}); }},
      {"lstm-deepspeech", [] { return cases::lstm({Frames(8, 100), 2048, {.hidden = 2048}, false, true}); }},
      {"lstm-projected",
       [=] { return cases::lstm({frames, 320, {.hidden = 1024, .projection = 320}, false, true}); }},
      {"rnnt-chars", [] { return cases::plain_transducer(lattices(16, 150, 40, 28)); }},
      {"rnnt-joint", [] { return cases::joint_transducer(lattices(8, 300, 80, 500), {width}); },
       [] { return cases::joint_transducer(lattices(2, 30, 4, 500), {width}); }},
      {"rnnt-pruned",
       [] { return cases::pruned_transducer_step(lattices(8, 300, 80, 500), {.width = width, .band = 5}); },
       [] { return cases::pruned_transducer_step(lattices(2, 30, 4, 500), {.width = width, .band = 5}); }},
      {"logmel", [] { return cases::log_mel(Index{60} * 16000); }},
      {"linear", [=] { return cases::linear(frames, width, 2048); }},
      {"conv1d", [] { return cases::convolution({Frames(16, 200), 1, 256, 256, {Window::centred(5, 2)}}); }},
      {"conv2d",
       [] {
         return cases::convolution(
             {Frames(4, 100), 40, 32, 32, {Window::centred(11), Window::centred(21, 2)}});
       }},
      {"conv-depthwise",
       [=] {
         return cases::convolution({frames, 1, width, width, {.time = Window::centred(31), .groups = width}});
       }},
      {"conv-grouped",
       [] {
         return cases::convolution(
             {Frames(4, 100), 1, 768, 768, {.time = Window::centred(128), .groups = 16}});
       },
       [] { return cases::convolution({{20}, 1, 96, 96, {.time = Window::centred(128), .groups = 2}}); }},
      {"attention", [] { return cases::attention({Frames(4, 250), 12, 64}); }},
      {"self-attention", [] { return cases::self_attention({Frames(4, 100), 4, 64}, true); }},
      {"feed-forward", [=] { return cases::feed_forward(frames, width); }},
      {"conv-gated", [=] { return cases::gated_convolution(frames, 256, 31); }},
      {"conv-first",
       [] {
         return cases::first_convolutions({Frames(4, 16000), 1, 1, 128, {Window{10, 5, 0, 0}}},
                                          {Window{3, 2, 0, 0}});
       }},
      {"group-norm", [=] { return cases::group_norm(frames, width, width); }},
      {"weight-norm", [] { return cases::weight_norm({768, 128, 1, 48}); }},
      {"layer-norm", [=] { return cases::layer_norm(frames, width); }},
      {"log-softmax", [=] { return cases::log_softmax(frames, width); }},
      {"embed", [=] { return cases::embed(frames, width); }},
      {"stack-frames", [=] { return cases::stack_frames(frames, width); }},
      {"relu", [=] { return cases::relu(frames, width); }},
      {"clipped-relu", [=] { return cases::clipped_relu(frames, width); }},
      {"tanh", [=] { return cases::tanh(frames, width); }},
      {"sigmoid", [=] { return cases::sigmoid(frames, width); }},
      {"gelu", [=] { return cases::gelu(frames, width); }},
      {"silu", [=] { return cases::silu(frames, width); }},
      {"glu", [=] { return cases::glu(frames, width); }},
      {"rotary", [=] { return cases::rotary(frames, width); }},
      {"mask", [=] { return cases::mask(frames, width); }},
      {"add", [=] { return cases::add(frames, width); }},
      {"dropout", [=] { return cases::dropout(frames, width); }},
      {"fused-pointwise", [=] { return cases::tanh_dropout_add(frames, width); }},
      {"norm", [] { return cases::norm(parameters); }},
      {"adamw", [] { return cases::adamw(parameters); }},
      {"sgd", [] { return cases::sgd(parameters); }},
  };
}

}  // namespace asr::bench
