asr_library(train
  SOURCES src/batch_splitter.cpp src/config.cpp src/objective.cpp src/optimizer.cpp src/preparation.cpp
          src/run_directory.cpp src/schedule.cpp src/trainer.cpp
  USES models losses
  LINKS ${ASR_JSON})
