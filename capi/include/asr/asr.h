/* asr's C interface: C99, and any language that can call it.
 *
 * - Start each struct that you pass as {0}. A field left at zero has its default, as has a null struct.
 * - A call that fails returns its status, sets its result to null, and leaves a message for asr_last_error.
 * - Threads may share a model or a language model. A stream or a context serves one thread at a time.
 * - Handles may be freed in any order, and freeing null does nothing.
 * - Text is UTF-8, times are seconds, and samples are mono, with full scale at 1 or at 32768. */

#ifndef ASR_ASR_H
#define ASR_ASR_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum asr_status {
  ASR_OK = 0,
  ASR_FAILED = 1,
  ASR_OUT_OF_MEMORY = 2,
  ASR_WRONG_DEVICE = 3 /* a pointer is not in the memory where it must be */
} asr_status;

/* Why this thread's latest failed call failed. Valid until another does. */
const char* asr_last_error(void);
const char* asr_version(void);

typedef struct asr_options {
  const char* device;    /* "cpu" (the default), "cuda" or "cuda:1"; it never falls back */
  int threads;           /* for each call; by default, every core */
  const char* precision; /* of matrix products: "auto" (the default), "f32", "tf32" or "bf16" */
  size_t memory_limit;   /* bytes of tensors, weights included; calls that run at once each have so many */
  const char* alphabet;  /* the file that a DeepSpeech checkpoint or scorer was made with */
} asr_options;

/* ---- Transcripts ---- */

typedef struct asr_word {
  const char* text;
  double start;
  double end;
  double confidence; /* from 0 to 1 */
} asr_word;

typedef struct asr_alternative {
  const char* text;
  double score; /* its natural log-probability, plus what the language model and hot words add */
} asr_alternative;

typedef struct asr_transcript {
  const char* text;
  const asr_word* words;
  size_t word_count;
  const asr_alternative* alternatives; /* the best first, if n_best is above 1 */
  size_t alternative_count;
} asr_transcript;

/* With all that it points to. */
void asr_transcript_free(asr_transcript* transcript);

/* ---- Models ---- */

typedef struct asr_model asr_model;
typedef struct asr_language_model asr_language_model;

/* A model file, a run directory, a wav2vec2 folder or hub name, or a DeepSpeech checkpoint or export. */
asr_status asr_model_load(const char* path, const asr_options* options, asr_model** model);
void asr_model_free(asr_model* model);
int asr_model_sample_rate(const asr_model* model);
int asr_model_can_stream(const asr_model* model);
/* Lines that a user should be shown, about the model and its language model. Valid until its search is set.
 */
const char* asr_model_notes(const asr_model* model);

/* An ARPA file, a KenLM binary, a DeepSpeech scorer or what asr lm build writes. */
asr_status asr_language_model_open(const char* path, asr_language_model** language_model);
void asr_language_model_free(asr_language_model* language_model);

typedef struct asr_hot_word {
  const char* text;
  double boost; /* in nats, from -100 to 100; 10 by default */
} asr_hot_word;

typedef struct asr_search {
  int beam;   /* 1 is greedy. With any of the others, the default is 100, or 16 for a transducer */
  int n_best; /* the alternatives to list */
  const asr_language_model* language_model;
  const double* lm_weight; /* by default, those that are stored with the language model */
  const double* word_bonus;
  const asr_hot_word* hot_words;
  size_t hot_word_count;
} asr_search;

/* For the calls and streams that start after it. If it fails, the search stays as it was. */
asr_status asr_model_set_search(asr_model* model, const asr_search* search);

/* Of any length. A sample rate of 0 is the model's, and any other is converted. */
asr_status asr_recognize(const asr_model* model, const float* samples, size_t count, int sample_rate,
                         asr_transcript** transcript);
asr_status asr_recognize_i16(const asr_model* model, const int16_t* samples, size_t count, int sample_rate,
                             asr_transcript** transcript);
/* Any recording that asr decode reads. */
asr_status asr_recognize_file(const asr_model* model, const char* path, asr_transcript** transcript);

/* ---- Streams ---- */

typedef struct asr_stream asr_stream;

typedef struct asr_stream_options {
  int sample_rate; /* of what is fed; by default, the model's */
  double pause;    /* with no word, that ends an utterance: 1 by default, and never if it is negative */
} asr_stream_options;

/* Fails, saying why, if the model cannot stream. Times count from the stream's first sample. */
asr_status asr_stream_open(const asr_model* model, const asr_stream_options* options, asr_stream** stream);
void asr_stream_free(asr_stream* stream);

asr_status asr_stream_feed(asr_stream* stream, const float* samples, size_t count);
asr_status asr_stream_feed_i16(asr_stream* stream, const int16_t* samples, size_t count);
/* Takes the oldest utterance that has ended, or gives null. */
asr_status asr_stream_take(asr_stream* stream, asr_transcript** utterance);
/* All that has not been taken. Its end may yet change. */
asr_status asr_stream_partial(const asr_stream* stream, asr_transcript** transcript);
/* Ends the utterance, and takes all that has not been taken. The stream can then be fed again. */
asr_status asr_stream_finish(asr_stream* stream, asr_transcript** transcript);

/* ---- Losses, on your own buffers ---- */

/* A device, and the working memory that calls reuse. Unlike a model's, its calls leave the thread's current
 * GPU as it was. */
typedef struct asr_context asr_context;

asr_status asr_context_create(const asr_options* options, asr_context** context);
void asr_context_free(asr_context* context);

typedef enum asr_layout {
  /* CTC: [utterances, frames, classes]. Transducer: [utterances, frames, positions, classes]. */
  ASR_BATCH_MAJOR = 0,
  /* CTC: [frames, utterances, classes], as warp-ctc has it. */
  ASR_TIME_MAJOR = 1,
  /* Transducer: each utterance's [frame count, label count + 1, classes] in turn, with no padding. */
  ASR_PACKED = 2
} asr_layout;

typedef struct asr_batch {
  /* On the context's device. Padding is never read, and gets a gradient of 0. */
  const float* logits; /* raw, with no softmax */
  float* gradients;    /* overwritten with those of the losses' sum, in the same layout; or null */
  asr_layout layout;
  int utterances;
  int frames;    /* with padding; by default, the longest count */
  int positions; /* a transducer's, with padding; by default, the longest label count + 1 */
  int classes;
  int blank; /* 0 unless set; asr's own models have it last */

  /* On the host. */
  const int32_t* frame_counts; /* [utterances] */
  const int32_t* label_counts; /* [utterances] */
  const int32_t* labels;       /* each utterance's in turn, with no padding */
  float* losses;               /* [utterances] negative log-likelihoods, written by the call */

  float fast_emit;   /* a transducer's: label arcs get 1 + this times their gradient */
  void* cuda_stream; /* the work follows all that is queued on it, and is done when the call returns */
} asr_batch;

/* A loss is +inf where no alignment exists, and NaN where a logit is NaN or +inf. Its gradient is then 0. */
asr_status asr_ctc_loss(asr_context* context, const asr_batch* batch);
asr_status asr_transducer_loss(asr_context* context, const asr_batch* batch);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
