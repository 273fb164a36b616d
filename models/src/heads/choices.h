#pragma once

// Device buffers for the records in which the GPU's greedy searches report their labels.

#include <vector>

#include "asr/core/tensor.h"
#include "asr/kernels/greedy.h"

namespace asr {

/// A [rows, columns] array of records on the device.
template <class Record>
class DeviceRecords {
 public:
  DeviceRecords(Context& ctx, Index rows, Index columns)
      : tensor_(Tensor::empty(ctx, {rows, columns, sizeof(Record) / sizeof(std::int32_t)}, DType::i32)) {}

  Record* data() const { return static_cast<Record*>(tensor_.raw()); }

  /// Waits for the device, and copies the first `rows` rows to the host.
  std::vector<Record> download(Context& ctx, Index rows) const {
    const Tensor part = tensor_.slice(0, rows);
    std::vector<Record> records(part.bytes() / sizeof(Record));
    part.download(ctx, records.data(), part.bytes());
    return records;
  }

 private:
  Tensor tensor_;
};

}  // namespace asr
