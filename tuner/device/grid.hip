// Every kernel here strides over its items, so any grid is right.

namespace hone::tuner::device {

HONE_SHARED i64 first_item() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
HONE_SHARED i64 item_stride() { return i64(gridDim.x) * blockDim.x; }

}  // namespace hone::tuner::device
