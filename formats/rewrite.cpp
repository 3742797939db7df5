#include "formats/rewrite.h"

#include <algorithm>

#include "proto/problem.h"
#include "proto/tensors.h"

namespace hone::formats {
namespace {

void change_type(v1::Problem& problem, v1::DataType type) {
  if (problem.output_dtype() == problem.dtype()) problem.set_output_dtype(type);
  problem.set_dtype(type);
  problem.set_alignment_bytes(std::max(problem.alignment_bytes(), element_bytes(type)));
}

int rescaled(int extent, int batch, int64_t samples) {
  if (samples == 0) return batch;
  // An extent that is no multiple of the model's batch does not depend on it.
  if (extent % samples != 0) return extent;
  return static_cast<int>(std::min(extent / samples * batch, kMaxExtent + 1));
}

void change_batch(v1::Gemm& gemm, int batch, int64_t samples) {
  if (gemm.stride_a() != 0) gemm.clear_stride_a();
  if (gemm.stride_b() != 0) gemm.clear_stride_b();
  gemm.clear_stride_c();
  if (gemm.batch() > 1) {
    gemm.set_batch(rescaled(gemm.batch(), batch, samples));
    return;
  }
  if (gemm.trans_a()) gemm.clear_lda();
  gemm.set_m(rescaled(gemm.m(), batch, samples));
}

void change_batch(v1::Problem& problem, int batch, int64_t samples) {
  if (problem.has_conv()) {
    problem.mutable_conv()->set_input(0, rescaled(problem.conv().input(0), batch, samples));
  } else if (problem.has_rope()) {
    problem.mutable_rope()->set_batch(rescaled(problem.rope().batch(), batch, samples));
  } else {
    change_batch(*problem.mutable_gemm(), batch, samples);
  }
}

}  // namespace

std::vector<v1::Problem> rewritten(v1::Problem problem, const Rewrite& rewrite, int64_t samples) {
  if (rewrite.layout != v1::Conv::LAYOUT_UNSPECIFIED && problem.has_conv()) {
    problem.mutable_conv()->set_layout(rewrite.layout);
  }
  if (rewrite.dtype != v1::DATA_TYPE_UNSPECIFIED) {
    change_type(problem, rewrite.dtype);
    problem = canonical(problem);
  }
  std::vector<v1::Problem> variants;
  if (rewrite.batches.empty() || samples == kBatchApplied) {
    variants.push_back(std::move(problem));
    return variants;
  }
  for (const int batch : rewrite.batches) {
    v1::Problem variant = problem;
    change_batch(variant, batch, samples);
    variants.push_back(canonical(variant));
  }
  return variants;
}

}  // namespace hone::formats
