#include "proto/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "proto/tensors.h"

namespace hone {
namespace {

using Integers = google::protobuf::RepeatedField<int32_t>;
using EpilogueStep = v1::EpilogueStep;

// Formats the reason only on failure: every lookup comes through here.
template <typename... Args>
void require(bool holds, const char* field, fmt::format_string<Args...> reason, Args&&... args) {
  if (!holds) throw InvalidProblem(field, fmt::format(reason, std::forward<Args>(args)...));
}

void require_range(const char* field, int64_t value, int64_t least, int64_t most = kMaxExtent) {
  require(value >= least && value <= most, field, "{} is not between {} and {}", value, least,
          most);
}

// A double cannot overflow here, and is exact up to the limits. An empty dimension counts as one,
// so that the strides of an empty tensor are bounded too.
double volume(std::initializer_list<int64_t> extents) {
  double product = 1;
  for (const int64_t extent : extents) product *= static_cast<double>(std::max<int64_t>(extent, 1));
  return product;
}

void require_span(const char* field, const char* role, double elements, v1::DataType type) {
  const double bytes = elements * element_bytes(type);
  require(bytes <= kMaxTensorBytes, field, "the {} spans {:.3g} bytes; the limit is 2^40", role,
          bytes);
}

// A field from a newer client may change the answer, so ignoring it could serve a wrong kernel.
void require_known_fields(const char* field, const google::protobuf::Message& message) {
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  if (unknown.empty()) return;
  throw InvalidProblem(field, fmt::format("unknown field number {}", unknown.field(0).number()));
}

void settle_list(const char* field, Integers& values, int size, int least) {
  if (values.empty()) values.Resize(size, least);
  require(values.size() == size, field, "takes {} values, not {}", size, values.size());
  for (const int value : values) require_range(field, value, least);
}

void require_shape(const char* field, const Integers& shape, const char* order) {
  require(shape.size() == 4, field, "takes 4 values ({}), not {}", order, shape.size());
  for (int i = 0; i < 4; ++i) require_range(field, shape[i], i == 0 ? 0 : 1);
}

void settle_conv(v1::Conv& conv, v1::DataType in, v1::DataType out) {
  require_known_fields("conv", conv);
  require_shape("conv.input", conv.input(), "N,C,H,W");
  require_shape("conv.weight", conv.weight(), "K,C/groups,R,S");
  settle_list("conv.stride", *conv.mutable_stride(), 2, 1);
  settle_list("conv.padding", *conv.mutable_padding(), 4, 0);
  settle_list("conv.dilation", *conv.mutable_dilation(), 2, 1);
  require(v1::Conv::Layout_IsValid(conv.layout()), "conv.layout", "must be NCHW or NHWC");
  if (conv.layout() == v1::Conv::LAYOUT_UNSPECIFIED) conv.set_layout(v1::Conv::NCHW);
  if (!conv.has_groups()) conv.set_groups(1);
  require_range("conv.groups", conv.groups(), 1);

  const ConvShape s(conv);
  require(s.channels % s.groups == 0, "conv.groups", "{} does not divide {} channels", s.groups,
          s.channels);
  require(s.filters % s.groups == 0, "conv.groups", "{} does not divide {} filters", s.groups,
          s.filters);
  const int64_t group_channels = s.channels / s.groups;
  require(conv.weight(1) == group_channels, "conv.weight",
          "has {} channels, but the input has {} a group", conv.weight(1), group_channels);
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t padded =
        int64_t{conv.input(2 + axis)} + conv.padding(axis) + conv.padding(2 + axis);
    const int64_t reach = int64_t{conv.dilation(axis)} * (conv.weight(2 + axis) - 1) + 1;
    require(padded <= kMaxExtent, "conv.padding", "a padded extent of {} is past 2^30", padded);
    require(reach <= padded, "conv.weight", "the filter spans {}, but the padded input only {}",
            reach, padded);
  }
  require(volume({s.batch, s.out_h, s.out_w}) <= kMaxOutputPixels, "conv.input",
          "{}x{}x{} output pixels are past 1.5 x 2^30", s.batch, s.out_h, s.out_w);
  require(volume({group_channels, s.filter_h, s.filter_w}) <= kMaxExtent, "conv.weight",
          "{}x{}x{} terms a sum are past 2^30", group_channels, s.filter_h, s.filter_w);
  require_span("conv.input", "input", volume({s.batch, s.channels, s.in_h, s.in_w}), in);
  require_span("conv.weight", "weight", volume({s.filters, group_channels, s.filter_h, s.filter_w}),
               in);
  require_span("conv", "output", volume({s.batch, s.filters, s.out_h, s.out_w}), out);
}

// One of a GEMM's three batches of matrices, as stored.
struct StoredMatrices {
  const char *role, *pitch_field, *stride_field;
  int64_t rows, columns;
  bool has_pitch, has_stride;
  int64_t pitch, stride;
};

// A pitch or stride that no index multiplies is given its packed value.
void settle_matrices(StoredMatrices& m, int64_t batch, v1::DataType type) {
  const bool empty = m.rows == 0 || m.columns == 0;
  if (m.has_pitch) {
    require(m.pitch >= m.columns, m.pitch_field, "{} is less than the {} elements of a stored row",
            m.pitch, m.columns);
  }
  if (!m.has_pitch || m.rows == 1 || empty) m.pitch = m.columns;
  const double one = (volume({m.rows}) - 1) * volume({m.pitch}) + volume({m.columns});
  require_span("gemm", m.role, one, type);
  require(!m.has_stride || m.stride >= 0, m.stride_field, "{} is negative", m.stride);
  if (!m.has_stride || batch <= 1 || empty) m.stride = m.rows * m.pitch;
  require_span("gemm", m.role, (volume({batch}) - 1) * static_cast<double>(m.stride) + one, type);
}

void settle_gemm(v1::Gemm& g, v1::DataType in, v1::DataType out) {
  require_known_fields("gemm", g);
  if (!g.has_batch()) g.set_batch(1);
  require_range("gemm.m", g.m(), 0);
  require_range("gemm.n", g.n(), 0);
  require_range("gemm.k", g.k(), 0);
  require_range("gemm.batch", g.batch(), 0);

  // clang-format off
  StoredMatrices a{"input", "gemm.lda", "gemm.strideA", g.m(), g.k(),
                   g.has_lda(), g.has_stride_a(), g.lda(), g.stride_a()};
  StoredMatrices b{"weight", "gemm.ldb", "gemm.strideB", g.k(), g.n(),
                   g.has_ldb(), g.has_stride_b(), g.ldb(), g.stride_b()};
  StoredMatrices c{"output", "gemm.ldc", "gemm.strideC", g.m(), g.n(),
                   g.has_ldc(), g.has_stride_c(), g.ldc(), g.stride_c()};
  // clang-format on
  if (g.trans_a()) std::swap(a.rows, a.columns);
  if (g.trans_b()) std::swap(b.rows, b.columns);
  settle_matrices(a, g.batch(), in);
  settle_matrices(b, g.batch(), in);
  settle_matrices(c, g.batch(), out);

  if (g.batch() > 1) {
    const bool stacked = c.stride >= (c.rows - 1) * c.pitch + c.columns;
    const bool side_by_side =
        c.stride >= c.columns && c.pitch >= (g.batch() - 1) * c.stride + c.columns;
    require(stacked || side_by_side, "gemm.strideC", "{} makes the outputs overlap", c.stride);
  }

  g.set_lda(a.pitch);
  g.set_ldb(b.pitch);
  g.set_ldc(c.pitch);
  g.set_stride_a(a.stride);
  g.set_stride_b(b.stride);
  g.set_stride_c(c.stride);
}

void settle_rope(v1::Rope& rope, v1::DataType in, v1::DataType out) {
  require_known_fields("rope", rope);
  require_range("rope.batch", rope.batch(), 0);
  require_range("rope.heads", rope.heads(), 1);
  require_range("rope.seq", rope.seq(), 0);
  require_range("rope.headDim", rope.head_dim(), 2);
  const char* rotated = rope.rotary_dim() == 0 ? "rope.headDim" : "rope.rotaryDim";
  if (rope.rotary_dim() == 0) rope.set_rotary_dim(rope.head_dim());
  require_range(rotated, rope.rotary_dim(), 2, rope.head_dim());
  require(rope.rotary_dim() % 2 == 0, rotated, "{} is odd, and elements rotate in pairs",
          rope.rotary_dim());
  require(v1::Rope::Layout_IsValid(rope.layout()), "rope.layout", "must be BHSD or BSHD");
  require(v1::Rope::Positions_IsValid(rope.positions()), "rope.positions",
          "must be PER_TOKEN, START or GATHERED");
  if (rope.layout() == v1::Rope::LAYOUT_UNSPECIFIED) rope.set_layout(v1::Rope::BHSD);
  if (rope.positions() == v1::Rope::POSITIONS_UNSPECIFIED) rope.set_positions(v1::Rope::PER_TOKEN);

  const bool gathered = rope.positions() == v1::Rope::GATHERED;
  require_range("rope.maxPositions", rope.max_positions(), gathered ? 0 : 1);
  if (gathered) rope.clear_max_positions();
  const double elements = volume({rope.batch(), rope.heads(), rope.seq(), rope.head_dim()});
  require_span("rope", "input", elements, in);
  require_span("rope", "output", elements, out);
  require_span("rope", "positions", volume({rope.batch(), rope.seq(), 2}), v1::F32);
  require_span("rope.maxPositions", "table", volume({rope.max_positions(), rope.rotary_dim() / 2}),
               in);
}

void validate_step(const EpilogueStep& step, int index) {
  const auto check = [&](bool holds, const char* field, const char* reason) {
    if (!holds) throw InvalidProblem(fmt::format("epilogue[{}].{}", index, field), reason);
  };
  const EpilogueStep::Op op = step.op();
  require_known_fields("epilogue", step);
  check(op != EpilogueStep::OP_UNSPECIFIED && EpilogueStep::Op_IsValid(op), "op",
        "is missing or unknown");
  check(!step.has_alpha() || op == EpilogueStep::ADD || op == EpilogueStep::SCALE ||
            op == EpilogueStep::LEAKY_RELU,
        "alpha", "belongs to ADD, SCALE and LEAKY_RELU only");
  check(step.has_alpha() || op != EpilogueStep::SCALE, "alpha", "SCALE needs one");
  check(std::isfinite(step.alpha()), "alpha", "must be finite");
  check(!step.has_min() || op == EpilogueStep::CLIP, "min", "belongs to CLIP only");
  check(!step.has_max() || op == EpilogueStep::CLIP, "max", "belongs to CLIP only");
  check(step.min() < INFINITY, "min", "may be neither NaN nor +infinity");
  check(step.max() > -INFINITY, "max", "may be neither NaN nor -infinity");
  check(!step.has_min() || !step.has_max() || step.min() <= step.max(), "min", "is above max");
}

// Returns whether the step does anything. Adding zero turns -0 into 0.
bool settle_step(EpilogueStep& step) {
  if (step.has_alpha()) {
    step.set_alpha(step.alpha() + 0.0F);
  } else if (step.op() == EpilogueStep::ADD) {
    step.set_alpha(1);
  } else if (step.op() == EpilogueStep::LEAKY_RELU) {
    step.set_alpha(0.01F);
  }
  if (step.op() == EpilogueStep::SCALE) return step.alpha() != 1;
  if (step.op() != EpilogueStep::CLIP) return true;

  const float low = step.has_min() ? step.min() + 0.0F : -INFINITY;
  const float high = step.has_max() ? step.max() + 0.0F : INFINITY;
  step.clear_min();
  step.clear_max();
  if (low == 0 && (high == 6 || std::isinf(high))) {
    step.set_op(high == 6 ? EpilogueStep::RELU6 : EpilogueStep::RELU);
    return true;
  }
  if (std::isfinite(low)) step.set_min(low);
  if (std::isfinite(high)) step.set_max(high);
  return step.has_min() || step.has_max();
}

void settle_epilogue(google::protobuf::RepeatedPtrField<EpilogueStep>& steps) {
  int kept = 0;
  for (int i = 0; i < steps.size(); ++i) {
    validate_step(steps[i], i);
    if (settle_step(steps[i])) steps.SwapElements(kept++, i);
  }
  steps.DeleteSubrange(kept, steps.size() - kept);
}

int settled_alignment(int bytes, int element) {
  if (bytes == 0) return kFullAlignmentBytes;
  require(bytes > 0 && std::has_single_bit(static_cast<unsigned>(bytes)), "alignmentBytes",
          "{} is not a power of two", bytes);
  require(bytes >= element, "alignmentBytes", "{} is less than an element's {} bytes", bytes,
          element);
  return std::min(bytes, kFullAlignmentBytes);
}

}  // namespace

v1::Problem canonical(const v1::Problem& problem) {
  require_known_fields("problem", problem);
  require(problem.count() >= 0, "count", "{} is negative", problem.count());
  require(problem.epilogue_size() <= kMaxEpilogueSteps, "epilogue", "has {} steps; the limit is {}",
          problem.epilogue_size(), kMaxEpilogueSteps);
  const v1::DataType in = problem.dtype();
  const v1::DataType out =
      problem.output_dtype() == v1::DATA_TYPE_UNSPECIFIED ? in : problem.output_dtype();
  require(in != v1::DATA_TYPE_UNSPECIFIED && v1::DataType_IsValid(in), "dtype",
          "must be F32, F16 or BF16");
  require(v1::DataType_IsValid(out), "outputDtype", "must be F32, F16 or BF16");
  require(problem.max_workspace_bytes() >= 0, "maxWorkspaceBytes", "{} is negative",
          problem.max_workspace_bytes());

  v1::Problem result = problem;
  result.clear_label();
  result.clear_count();
  result.set_output_dtype(out);
  result.set_allow_tf32(problem.allow_tf32() && in == v1::F32);
  result.set_alignment_bytes(settled_alignment(problem.alignment_bytes(),
                                               std::max(element_bytes(in), element_bytes(out))));
  if (result.has_conv()) {
    settle_conv(*result.mutable_conv(), in, out);
  } else if (result.has_gemm()) {
    settle_gemm(*result.mutable_gemm(), in, out);
  } else {
    require(result.has_rope(), "operation", "one of conv, gemm and rope is needed");
    require(result.epilogue().empty(), "epilogue", "rope takes none");
    settle_rope(*result.mutable_rope(), in, out);
  }
  settle_epilogue(*result.mutable_epilogue());
  return result;
}

}  // namespace hone
