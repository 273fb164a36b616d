#pragma once

// The cuBLAS and cuDNN functions that we call, loaded at run time under their own names and types.

#include <cublas_v2.h>
#include <cudnn.h>

#include <memory>
#include <string_view>

#include "asr/core/error.h"
#include "asr/kernels/shared_library.h"

namespace asr::kernels::cuda {

struct Cublas {
  SharedLibrary library;

  ASR_IMPORT(cublasGetProperty);
  ASR_IMPORT(cublasGetStatusString);
  ASR_IMPORT(cublasCreate_v2);
  ASR_IMPORT(cublasDestroy_v2);
  ASR_IMPORT(cublasSetStream_v2);
  ASR_IMPORT(cublasSetWorkspace_v2);
  ASR_IMPORT(cublasSetMathMode);
  // The type of cublasGemmEx is spelled out, because C++ has a second overload of it.
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                              const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  static_assert(requires { static_cast<Gemm*>(::cublasGemmEx); });
  Gemm* const gemm = library.function<Gemm>("cublasGemmEx");
};

struct Cudnn {
  SharedLibrary library;

  ASR_IMPORT(cudnnGetVersion);
  ASR_IMPORT(cudnnGetCudartVersion);
  ASR_IMPORT(cudnnOpsVersionCheck);
  ASR_IMPORT(cudnnCnnVersionCheck);
  ASR_IMPORT(cudnnAdvVersionCheck);
  ASR_IMPORT(cudnnGetErrorString);
  ASR_IMPORT(cudnnGetLastErrorString);
  ASR_IMPORT(cudnnCreate);
  ASR_IMPORT(cudnnDestroy);
  ASR_IMPORT(cudnnSetStream);

  ASR_IMPORT(cudnnCreateTensorDescriptor);
  ASR_IMPORT(cudnnDestroyTensorDescriptor);
  ASR_IMPORT(cudnnSetTensor4dDescriptor);
  ASR_IMPORT(cudnnSetTensorNdDescriptor);

  ASR_IMPORT(cudnnCreateFilterDescriptor);
  ASR_IMPORT(cudnnDestroyFilterDescriptor);
  ASR_IMPORT(cudnnSetFilter4dDescriptor);
  ASR_IMPORT(cudnnCreateConvolutionDescriptor);
  ASR_IMPORT(cudnnDestroyConvolutionDescriptor);
  ASR_IMPORT(cudnnSetConvolution2dDescriptor);
  ASR_IMPORT(cudnnSetConvolutionGroupCount);
  ASR_IMPORT(cudnnSetConvolutionMathType);
  ASR_IMPORT(cudnnGetConvolutionForwardAlgorithm_v7);
  ASR_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
  ASR_IMPORT(cudnnConvolutionForward);
  ASR_IMPORT(cudnnGetConvolutionBackwardDataAlgorithm_v7);
  ASR_IMPORT(cudnnGetConvolutionBackwardDataWorkspaceSize);
  ASR_IMPORT(cudnnConvolutionBackwardData);
  ASR_IMPORT(cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  ASR_IMPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize);
  ASR_IMPORT(cudnnConvolutionBackwardFilter);

  ASR_IMPORT(cudnnCreateDropoutDescriptor);
  ASR_IMPORT(cudnnDestroyDropoutDescriptor);
  ASR_IMPORT(cudnnSetDropoutDescriptor);
  ASR_IMPORT(cudnnCreateRNNDescriptor);
  ASR_IMPORT(cudnnDestroyRNNDescriptor);
  ASR_IMPORT(cudnnSetRNNDescriptor_v8);
  ASR_IMPORT(cudnnCreateRNNDataDescriptor);
  ASR_IMPORT(cudnnDestroyRNNDataDescriptor);
  ASR_IMPORT(cudnnSetRNNDataDescriptor);
  ASR_IMPORT(cudnnGetRNNWeightSpaceSize);
  ASR_IMPORT(cudnnGetRNNWeightParams);
  ASR_IMPORT(cudnnGetRNNTempSpaceSizes);
  ASR_IMPORT(cudnnRNNForward);
  ASR_IMPORT(cudnnRNNBackwardData_v8);
  ASR_IMPORT(cudnnRNNBackwardWeights_v8);
};

/// The libraries are loaded on first use. These throw if one is missing, incomplete or built for another CUDA
/// version.
const Cublas& cublas();
const Cudnn& cudnn();

/// cuDNN has rejected a call's arguments as invalid or unsupported, and has run nothing.
class CudnnRefusal : public Error {
 public:
  using Error::Error;
};

/// These throw unless `status` is success. The message reads "could not ACTION".
void require_cublas(cublasStatus_t status, std::string_view action);
void require_cudnn(cudnnStatus_t status, std::string_view action);
std::string describe(cudnnStatus_t status);

/// Owns one of cuDNN's descriptors.
template <class Struct, auto create, auto destroy>
class Descriptor {
 public:
  Descriptor() {
    Struct* made = nullptr;
    require_cudnn((cudnn().*create)(&made), "make a descriptor");
    handle_.reset(made);
  }
  operator Struct*() const { return handle_.get(); }

 private:
  std::unique_ptr<Struct, cudnnStatus_t (*)(Struct*)> handle_{nullptr, cudnn().*destroy};
};

#define ASR_DESCRIPTOR(Kind)                                             \
  Descriptor<cudnn##Kind##Struct, &Cudnn::cudnnCreate##Kind##Descriptor, \
             &Cudnn::cudnnDestroy##Kind##Descriptor>

using TensorDescriptor = ASR_DESCRIPTOR(Tensor);
using FilterDescriptor = ASR_DESCRIPTOR(Filter);
using ConvolutionDescriptor = ASR_DESCRIPTOR(Convolution);
using DropoutDescriptor = ASR_DESCRIPTOR(Dropout);
using RnnDescriptor = ASR_DESCRIPTOR(RNN);
using RnnDataDescriptor = ASR_DESCRIPTOR(RNNData);

}  // namespace asr::kernels::cuda

#undef ASR_DESCRIPTOR
