asr_library(core
  SOURCES src/context.cpp src/device.cpp src/file.cpp src/host_memory.cpp src/pool.cpp src/sequence.cpp
          src/shape.cpp src/tape.cpp src/tensor.cpp src/units.cpp
  LINKS Threads::Threads)
