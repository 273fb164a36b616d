#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "asr/core/context.h"
#include "asr/core/device.h"
#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr {

class Tensor;

/// Where a tracked tensor's gradient is summed. It does not keep the tensor's values alive.
class Gradient {
 public:
  /// False for a tensor that is not tracked.
  explicit operator bool() const { return slot_ != nullptr; }
  /// Whether a buffer exists yet.
  bool reached() const;
  /// The buffer, made of zeros on first use.
  Tensor tensor(Context& ctx) const;
  /// The buffer's address, or null when no gradient is wanted.
  float* data(Context& ctx) const;

 private:
  friend class Tape;
  friend class Tensor;
  friend struct TapeAccess;
  struct Slot;

  std::shared_ptr<Slot> slot_;  // shared by the views of one tensor
  Index offset_ = 0;
  Shape shape_;
};

/// A cheap handle to a dense, row-major array. Copies and views share its memory and its gradient.
class Tensor {
 public:
  Tensor() = default;

  static Tensor empty(Context& ctx, const Shape& shape, DType type = DType::f32);
  static Tensor zeros(Context& ctx, const Shape& shape, DType type = DType::f32);
  template <class T>
  static Tensor from_host(Context& ctx, const Shape& shape, const std::vector<T>& values) {
    Tensor tensor = empty(ctx, shape, dtype_of(T{}));
    tensor.upload(ctx, values.data(), values.size() * sizeof(T));
    return tensor;
  }
  /// A tensor over memory that `data` keeps alive, such as a mapped file.
  static Tensor borrow(std::shared_ptr<void> data, const Shape& shape, DType type, Device device);

  bool defined() const { return data_ != nullptr; }
  const Shape& shape() const { return shape_; }
  Index dim(int axis) const { return shape_[axis]; }
  Index elements() const { return defined() ? shape_.elements() : 0; }
  std::size_t bytes() const { return static_cast<std::size_t>(elements()) * size_of(type_); }
  DType dtype() const { return type_; }
  Device device() const { return device_; }

  /// The address on the tensor's device; null if it is undefined. Throws unless T is the element type.
  template <class T = float>
  T* data() const {
    require_type(dtype_of(T{}));
    return static_cast<T*>(raw());
  }
  void* raw() const { return data_.get(); }

  template <class T = float>
  std::vector<T> to_host(Context& ctx) const {
    require_type(dtype_of(T{}));
    std::vector<T> values(static_cast<std::size_t>(elements()));
    download(ctx, values.data(), bytes());
    return values;
  }
  /// Whole-tensor copies; the sizes must agree.
  void upload(Context& ctx, const void* host, std::size_t host_bytes) const;
  void download(Context& ctx, void* host, std::size_t host_bytes) const;
  void copy_from(Context& ctx, const Tensor& source) const;
  void zero(Context& ctx) const;

  /// Views: the same elements in another shape, and rows [begin, end) of the first axis.
  Tensor reshape(const Shape& shape) const;
  Tensor slice(Index begin, Index end) const;

  /// Asks for this tensor's gradient, summed into `buffer` if one is given. Earlier copies stay untracked.
  Gradient track();
  Gradient track(const Tensor& buffer);
  Gradient gradient() const;

 private:
  friend struct TapeAccess;

  void require_type(DType type) const;

  std::shared_ptr<void> data_;
  Shape shape_;
  DType type_ = DType::f32;
  Device device_;
  std::shared_ptr<Gradient::Slot> gradient_slot_;
  Index gradient_offset_ = 0;
};

}  // namespace asr
