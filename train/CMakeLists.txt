asr_library(train
  SOURCES src/optimizer.cpp src/schedule.cpp src/train.cpp
          src/checkpoints/checkpointer.cpp src/checkpoints/run_directory.cpp
          src/distributed/collectives.cpp src/distributed/devices.cpp src/distributed/failure_monitor.cpp
          src/distributed/gradient_buckets.cpp src/distributed/job.cpp src/distributed/replica_thread.cpp
          src/distributed/shared_memory.cpp
          src/logs/step_log.cpp src/logs/step_reporter.cpp src/logs/tensorboard.cpp
          src/loop/batch_planner.cpp src/loop/batch_splitter.cpp src/loop/feature_pipeline.cpp src/loop/step_runner.cpp
          src/loop/trainer.cpp src/loop/validation_state.cpp src/loop/validator.cpp
          src/objectives/attention_decoder.cpp src/objectives/objective.cpp
          src/plan/data_check.cpp src/plan/data_report.cpp src/plan/defaults.cpp src/plan/fine_tuning.cpp
          src/plan/drafter.cpp src/plan/held_out.cpp src/plan/memory_plan.cpp src/plan/options.cpp src/plan/plan.cpp
          src/plan/preparation.cpp src/plan/transfer.cpp
  USES inference losses
  LINKS ${ASR_JSON} ${ASR_PROTOZERO})

# The MPI code stays out of the unity build. The linker then takes it from the installed archive only for a program
# that calls mpi_launcher(), and other programs link without MPI.
if(ASR_WITH_MPI)
  set(mpi_sources src/distributed/mpi_all_reduce.cpp src/distributed/mpi_communicator.cpp
    src/distributed/mpi_failure_relay.cpp src/distributed/mpi_job.cpp)
  target_sources(asr_train PRIVATE ${mpi_sources})
  set_source_files_properties(${mpi_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(asr_train PRIVATE $<BUILD_INTERFACE:MPI::MPI_C>)
  target_compile_definitions(asr_train PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
else()
  target_sources(asr_train PRIVATE src/distributed/no_mpi.cpp)
endif()

if(ASR_WITH_NCCL)
  target_sources(asr_train PRIVATE src/distributed/nccl.cpp)
  target_include_directories(asr_train SYSTEM PRIVATE ${ASR_NCCL_INCLUDE_DIR})
  target_link_libraries(asr_train PRIVATE ${ASR_CUDA_RUNTIME})
else()
  target_sources(asr_train PRIVATE src/distributed/no_nccl.cpp)
endif()
