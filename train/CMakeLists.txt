asr_library(train
  SOURCES src/batch_splitter.cpp src/config.cpp src/data_check.cpp src/fine_tuning.cpp src/gradient_buckets.cpp src/objective.cpp
          src/optimizer.cpp src/passes.cpp src/preparation.cpp src/replicas.cpp src/run_directory.cpp src/schedule.cpp
          src/standing.cpp src/trainer.cpp src/transfer.cpp
          src/towers/inquest.cpp src/towers/job.cpp src/towers/shared_memory.cpp src/towers/tower.cpp
  USES inference losses
  LINKS ${ASR_JSON})

# Only the program starts jobs, so users of the installed archive need no MPI, as long as its objects stand apart.
if(ASR_WITH_MPI)
  set(mpi_sources
    src/towers/mpi_communicator.cpp src/towers/mpi_inquest.cpp src/towers/mpi_job.cpp src/towers/mpi_sums.cpp)
  target_sources(asr_train PRIVATE ${mpi_sources})
  set_source_files_properties(${mpi_sources} src/towers/job.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(asr_train PRIVATE $<BUILD_INTERFACE:MPI::MPI_C>)
  target_compile_definitions(asr_train PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
else()
  target_sources(asr_train PRIVATE src/towers/no_mpi.cpp)
endif()

if(ASR_WITH_NCCL)
  target_sources(asr_train PRIVATE src/towers/nccl.cpp)
  target_include_directories(asr_train SYSTEM PRIVATE ${ASR_NCCL_INCLUDE_DIR})
  target_link_libraries(asr_train PRIVATE ${ASR_CUDA_RUNTIME})
else()
  target_sources(asr_train PRIVATE src/towers/no_nccl.cpp)
endif()
