/* asr's C API for speech recognition and losses. It is C99, so most languages can call it.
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
  ASR_WRONG_DEVICE = 3 /* a pointer is to host memory where GPU memory is needed, or the reverse */
} asr_status;

/* The message of this thread's most recent failure. It is valid until the thread's next failure. */
const char* asr_last_error(void);
const char* asr_version(void);

typedef struct asr_options {
  const char* device;    /* "cpu" (the default), "cuda" or "cuda:1"; cuda never falls back to the CPU */
  int threads;           /* CPU threads for each call; by default, one for each core */
  const char* precision; /* matmul number format: "auto" (the default), "f32", "tf32", "bf16" or "int8" */
  size_t memory_limit;   /* bytes of tensor memory, weights included, for each concurrent call */
  const char* alphabet;  /* path of the alphabet file of a DeepSpeech checkpoint or scorer */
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
  double score; /* natural log-probability, plus the language model and hot word scores */
} asr_alternative;

typedef struct asr_transcript {
  const char* text;
  const asr_word* words;
  size_t word_count;
  const asr_alternative* alternatives; /* the n-best list, if n_best is above 1 */
  size_t alternative_count;
  const char* language; /* the code of the language that Whisper heard; otherwise empty */
} asr_transcript;

/* Frees the transcript and everything that it points to. */
void asr_transcript_free(asr_transcript* transcript);

/* ---- Models ---- */

typedef struct asr_model asr_model;
typedef struct asr_language_model asr_language_model;

/* Loads a model file, a run directory, a Hugging Face name or folder, a .nemo file, or a DeepSpeech model. A
 * name such as "nvidia/parakeet-tdt-0.6b-v3" is downloaded once. */
asr_status asr_model_load(const char* path, const asr_options* options, asr_model** model);
void asr_model_free(asr_model* model);
int asr_model_sample_rate(const asr_model* model);
int asr_model_can_stream(const asr_model* model);
/* Messages for the user about the model and its language model, one per line. The string is valid until the
 * next asr_model_set_search or asr_model_set_task. */
const char* asr_model_notes(const asr_model* model);

/* Opens an ARPA file, a KenLM binary, a DeepSpeech scorer or asr's own compact n-gram format. */
asr_status asr_language_model_open(const char* path, asr_language_model** language_model);
void asr_language_model_free(asr_language_model* language_model);

typedef struct asr_hot_word {
  const char* text;
  double boost; /* in nats, from -100 to 100; by default 10, or less for a model of word pieces */
} asr_hot_word;

typedef struct asr_search {
  int beam;   /* beam size. The default is 1, which is greedy; with a language model, hot words or an
               * n-best list it is 100 for CTC and 16 for a transducer */
  int n_best; /* the number of alternatives to list in each transcript */
  const asr_language_model* language_model;
  const double* lm_weight; /* alpha; it and word_bonus (beta) default to the language model's own */
  const double* word_bonus;
  const asr_hot_word* hot_words;
  size_t hot_word_count;
} asr_search;

/* Sets the search options for later calls and streams. If it fails, the old options stay in effect. */
asr_status asr_model_set_search(asr_model* model, const asr_search* search);

/* Whisper's options. Other models refuse the first three. */
typedef struct asr_task {
  const char* language; /* a code such as "de", or an English name; by default it is detected */
  int translate;        /* if not 0, writes English */
  const char* prompt;   /* text to continue from, which suggests spellings and style */
  int no_guards;        /* if not 0, keeps text that loops, skips speech or was invented */
} asr_task;

/* Sets the task for later calls, and keeps the search options. If it fails, the old task stays in effect. */
asr_status asr_model_set_task(asr_model* model, const asr_task* task);

/* Transcribes samples of any length. A sample rate of 0 means the model's; any other is resampled. */
asr_status asr_recognize(const asr_model* model, const float* samples, size_t count, int sample_rate,
                         asr_transcript** transcript);
asr_status asr_recognize_i16(const asr_model* model, const int16_t* samples, size_t count, int sample_rate,
                             asr_transcript** transcript);
/* Transcribes an audio file of any length, in any supported format. */
asr_status asr_recognize_file(const asr_model* model, const char* path, asr_transcript** transcript);

/* ---- Streams ---- */

typedef struct asr_stream asr_stream;

typedef struct asr_stream_options {
  int sample_rate; /* the rate of the samples that will be fed; by default, the model's */
  double pause;    /* seconds with no word that end an utterance: 1 by default; negative for never */
} asr_stream_options;

/* Starts streaming recognition, or fails if the model cannot stream. Times count from the first sample. */
asr_status asr_stream_open(const asr_model* model, const asr_stream_options* options, asr_stream** stream);
void asr_stream_free(asr_stream* stream);

asr_status asr_stream_feed(asr_stream* stream, const float* samples, size_t count);
asr_status asr_stream_feed_i16(asr_stream* stream, const int16_t* samples, size_t count);
/* Removes and returns the oldest utterance that has ended. The result is null if there is none. */
asr_status asr_stream_take(asr_stream* stream, asr_transcript** utterance);
/* The partial result: all text not yet returned by asr_stream_take. Its last words may still change. */
asr_status asr_stream_partial(const asr_stream* stream, asr_transcript** transcript);
/* Ends the current utterance, and returns all text not yet taken. The stream can then be fed again. */
asr_status asr_stream_finish(asr_stream* stream, asr_transcript** transcript);

/* ---- Losses, on your own buffers ---- */

/* A device and a reusable workspace for the losses. Unlike a model's functions, the losses leave the calling
 * thread's current GPU unchanged. */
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
  /* These two are on the context's device. Padding is never read, and gets a gradient of 0. */
  const float* logits; /* raw logits, before any softmax */
  float* gradients;    /* receives the summed losses' gradient, in the same layout; may be null */
  asr_layout layout;
  int utterances;
  int frames;    /* padded length of the time axis; by default, the largest frame count */
  int positions; /* padded length of a transducer's label axis; by default, the largest label count + 1 */
  int classes;
  int blank; /* the blank's class index; 0 unless set, but last in asr's own models */

  /* These four are in host memory. */
  const int32_t* frame_counts; /* [utterances] */
  const int32_t* label_counts; /* [utterances] */
  const int32_t* labels;       /* all utterances' labels concatenated, with no padding */
  float* losses;               /* [utterances] negative log-likelihoods, written by the call */

  float fast_emit;   /* FastEmit lambda for a transducer: scales label gradients by 1 + this */
  void* cuda_stream; /* the loss waits for this stream's work, and is done when the call returns */
} asr_batch;

/* A loss is +inf where no alignment exists, and NaN where a logit is NaN or +inf. Its gradient is then 0. */
asr_status asr_ctc_loss(asr_context* context, const asr_batch* batch);
asr_status asr_transducer_loss(asr_context* context, const asr_batch* batch);

typedef struct asr_tdt_options {
  const int32_t* durations; /* in frames, increasing, in host memory; by default 0, 1, 2, 3 and 4 */
  int duration_count;
  float sigma; /* logit under-normalisation: subtracted from each token's log-probability */
} asr_tdt_options;

/* The token-and-duration transducer (TDT) loss. The batch is a transducer's, but each node has `classes`
 * token logits and then one logit for each duration. */
asr_status asr_tdt_loss(asr_context* context, const asr_batch* batch, const asr_tdt_options* options);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
