// Simulates the few CUDA driver API calls that asr makes directly.

#include "simulated_gpu/driver.h"

#include <cuda.h>

#include <algorithm>

#include "simulated_gpu/memory.h"
#include "simulated_gpu/stand_ins.h"

struct CUctx_st {  // NOLINT(readability-identifier-naming): the driver's name
  int card;
};

namespace asr::sim {
namespace {

thread_local CUcontext current_context = nullptr;

CUresult get_context(CUcontext* context) {
  const Exclusive lock;
  if (!driver().initialized) return CUDA_ERROR_NOT_INITIALIZED;
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult set_context(CUcontext context) {
  const Exclusive lock;
  if (!driver().initialized) return CUDA_ERROR_NOT_INITIALIZED;
  current_context = context;
  current_card() = context != nullptr ? context->card : default_card();
  return CUDA_SUCCESS;
}

// Pinned memory is reported like unknown memory. asr treats both as host memory.
CUresult describe_pointer(unsigned count, CUpointer_attribute* attributes, void** answers,
                          CUdeviceptr address) {
  const Exclusive lock;
  if (!driver().initialized) return CUDA_ERROR_NOT_INITIALIZED;
  const int holder =
      card_holding(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
  const std::vector<int> cards = visible_cards();
  const std::map<CUpointer_attribute, int> known{
      {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, holder >= 0 ? CU_MEMORYTYPE_DEVICE : 0},
      {CU_POINTER_ATTRIBUTE_IS_MANAGED, 0},
      {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
       holder >= 0 ? static_cast<int>(std::ranges::find(cards, holder) - cards.begin()) : CU_DEVICE_INVALID}};
  for (unsigned i = 0; i < count; ++i) {
    demand(known.contains(attributes[i]), "this attribute of a pointer is not simulated");
    *static_cast<int*>(answers[i]) = known.at(attributes[i]);
  }
  return CUDA_SUCCESS;
}

}  // namespace

Driver& driver() {
  static Driver state;
  return state;
}

void initialize_driver() {
  const Exclusive lock;
  driver().loaded = driver().initialized = true;
}

void bind_card(int card) {
  const Exclusive lock;
  static std::map<int, CUctx_st> primary_contexts;
  driver().opened_cards.insert(card);
  set_context(&primary_contexts.try_emplace(card, CUctx_st{card}).first->second);
}

StandIns driver_stand_ins() {
  return {ASR_STAND_IN(cuCtxGetCurrent, get_context), ASR_STAND_IN(cuCtxSetCurrent, set_context),
          ASR_STAND_IN(cuPointerGetAttributes, describe_pointer)};
}

}  // namespace asr::sim
