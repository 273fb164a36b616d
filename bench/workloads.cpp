#include "workloads.h"

#include "asr/selftest/catalog.h"

namespace asr::bench {
namespace {

using selftest::Frames;

selftest::CtcSize lattices(int batch, int time, Index labels, Index classes) {
  return {Frames(batch, time), selftest::random_labels(batch, labels, classes), classes};
}

selftest::Case ctc(int batch, int time, Index labels, Index classes) {
  return selftest::ctc(lattices(batch, time, labels, classes));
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
       [=] { return selftest::lstm({frames, 512, {.hidden = 256, .bidirectional = true}, false, true}); }},
      {"lstm-deepspeech",
       [] { return selftest::lstm({Frames(8, 100), 2048, {.hidden = 2048}, false, true}); }},
      {"lstm-projected",
       [=] { return selftest::lstm({frames, 320, {.hidden = 1024, .projection = 320}, false, true}); }},
      {"rnnt-chars", [] { return selftest::plain_transducer(lattices(16, 150, 40, 28)); }},
      {"rnnt-joint", [] { return selftest::joint_transducer(lattices(8, 300, 80, 500), {width}); },
       [] { return selftest::joint_transducer(lattices(2, 30, 4, 500), {width}); }},
      {"rnnt-pruned",
       [] {
         return selftest::pruned_transducer_step(lattices(8, 300, 80, 500), {.width = width, .band = 5});
       },
       [] { return selftest::pruned_transducer_step(lattices(2, 30, 4, 500), {.width = width, .band = 5}); }},
      {"tdt-chars", [] { return selftest::plain_tdt(lattices(16, 150, 40, 28), {}); }},
      {"tdt-joint", [] { return selftest::joint_tdt(lattices(8, 300, 80, 500), {width}, {}); },
       [] { return selftest::joint_tdt(lattices(2, 30, 4, 500), {width}, {}); }},
      {"logmel", [] { return selftest::log_mel(Index{60} * 16000); }},
      {"linear", [=] { return selftest::linear(frames, width, 2048); }},
      {"conv1d",
       [] { return selftest::convolution({Frames(16, 200), 1, 256, 256, {Window::centred(5, 2)}}); }},
      {"conv2d",
       [] {
         return selftest::convolution(
             {Frames(4, 100), 40, 32, 32, {Window::centred(11), Window::centred(21, 2)}});
       }},
      {"conv-depthwise",
       [=] {
         return selftest::convolution(
             {frames, 1, width, width, {.time = Window::centred(31), .groups = width}});
       }},
      {"conv-grouped",
       [] {
         return selftest::convolution(
             {Frames(4, 100), 1, 768, 768, {.time = Window::centred(128), .groups = 16}});
       },
       [] { return selftest::convolution({{20}, 1, 96, 96, {.time = Window::centred(128), .groups = 2}}); }},
      {"attention", [] { return selftest::attention({Frames(4, 250), 12, 64}); }},
      {"attention-relative",  // Parakeet's heads, on 50 utterances of 12 s
       [] {
         return selftest::attention(
             {.lengths = Frames(50, 150), .heads = 8, .head_size = 128, .relative = true});
       },
       [] {
         return selftest::attention(
             {.lengths = Frames(2, 150), .heads = 2, .head_size = 128, .relative = true});
       }},
      {"self-attention", [] { return selftest::self_attention({Frames(4, 100), 4, 64}, true); }},
      {"attention-cached",  // 100 steps of whisper-small's self-attention, with its projections
       [] { return selftest::cached_self_attention(16, 100, 12, 64); },
       [] { return selftest::cached_self_attention(2, 8, 2, 64); }},
      {"choose-tokens", [] { return selftest::choose_tokens(16, 51865, 0); }},
      {"cross-entropy", [] { return selftest::cross_entropy(Frames(4, 30), 51865); }},
      {"feed-forward", [=] { return selftest::feed_forward(frames, width); }},
      {"conv-gated", [=] { return selftest::gated_convolution(frames, 256, 31); }},
      {"conv-first",
       [] {
         return selftest::first_convolutions({Frames(4, 16000), 1, 1, 128, {Window{10, 5, 0, 0}}},
                                             {Window{3, 2, 0, 0}});
       }},
      {"group-norm", [=] { return selftest::group_norm(frames, width, width); }},
      {"weight-norm", [] { return selftest::weight_norm({768, 128, 1, 48}); }},
      {"layer-norm", [=] { return selftest::layer_norm(frames, width); }},
      {"log-softmax", [=] { return selftest::log_softmax(frames, width); }},
      {"embed", [=] { return selftest::embed(frames, width); }},
      {"stack-frames", [=] { return selftest::stack_frames(frames, width); }},
      {"relu", [=] { return selftest::relu(frames, width); }},
      {"clipped-relu", [=] { return selftest::clipped_relu(frames, width); }},
      {"tanh", [=] { return selftest::tanh(frames, width); }},
      {"sigmoid", [=] { return selftest::sigmoid(frames, width); }},
      {"gelu", [=] { return selftest::gelu(frames, width); }},
      {"silu", [=] { return selftest::silu(frames, width); }},
      {"glu", [=] { return selftest::glu(frames, width); }},
      {"rotary", [=] { return selftest::rotary(frames, width); }},
      {"mask", [=] { return selftest::mask(frames, width); }},
      {"add", [=] { return selftest::add(frames, width); }},
      {"dropout", [=] { return selftest::dropout(frames, width); }},
      {"fused-pointwise", [=] { return selftest::tanh_dropout_add(frames, width); }},
      {"norm", [] { return selftest::norm(parameters); }},
      {"adamw", [] { return selftest::adamw(parameters); }},
      {"sgd", [] { return selftest::sgd(parameters); }},
  };
}

}  // namespace asr::bench
