#pragma once

// The one path of offline inference. Data flows one way, a window of audio at a time:
//
//   recordings -> chunks   WindowReader    reads, resamples, and cuts long recordings at their pauses
//   chunks -> batches      for_each_batch  groups chunks of similar length, and runs the encoder
//   batches -> search      decode_window   runs the model family's search
//   search -> merge        ResultMerger    joins each recording's chunks, and delivers recordings in order

#include "pipeline/result_merger.h"
#include "recognizer_state.h"

namespace asr {

struct PipelineOptions {
  std::stop_token stop;
  ChannelOptions channels;
  double max_seconds = std::numeric_limits<double>::infinity();
  BatchQueue* queue = nullptr;  ///< If it is not null, it decodes the windows. It keeps no logits.
};

/// Decodes the recordings, and passes the results to the sinks in order.
void run_pipeline(const LoadedModel& loaded, const SearchPlan& plan, std::span<const AudioInput> recordings,
                  const ResultSinks& sinks, const PipelineOptions& options);

/// Makes a queue that decodes with this model, which must outlive it.
std::unique_ptr<BatchQueue> make_batch_queue(const LoadedModel& loaded);

}  // namespace asr
