/* Prints a recording's transcript, and then each word with its times.
 *
 *   cc transcribe.c $(pkg-config --cflags --libs asr) -o transcribe
 *   ./transcribe MODEL AUDIO [LANGUAGE_MODEL] */

#include <asr/asr.h>
#include <stdio.h>

static asr_status use_language_model(asr_model* model, const char* path) {
  asr_language_model* words = NULL;
  asr_status status = asr_language_model_open(path, &words);
  if (status == ASR_OK) status = asr_model_set_search(model, &(asr_search){.language_model = words});
  asr_language_model_free(words); /* the model keeps what it needs */
  return status;
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    fputs("usage: transcribe MODEL AUDIO [LANGUAGE_MODEL]\n", stderr);
    return 2;
  }
  asr_model* model = NULL;
  asr_transcript* transcript = NULL;
  asr_status status = asr_model_load(argv[1], NULL, &model);
  if (status == ASR_OK && argc == 4) status = use_language_model(model, argv[3]);
  if (status == ASR_OK) status = asr_recognize_file(model, argv[2], &transcript);

  if (status == ASR_OK) {
    puts(transcript->text);
    for (size_t i = 0; i < transcript->word_count; ++i) {
      const asr_word* word = &transcript->words[i];
      printf("%6.2f %6.2f  %s\n", word->start, word->end, word->text);
    }
  } else {
    fprintf(stderr, "%s\n", asr_last_error());
  }
  asr_transcript_free(transcript);
  asr_model_free(model);
  return status == ASR_OK ? 0 : 1;
}
