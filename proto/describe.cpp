#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "proto/problem.h"

namespace hone {
namespace {

std::string type_text(v1::DataType type) { return absl::AsciiStrToLower(v1::DataType_Name(type)); }

// " s2" or " s2,1"; nothing where every value is the usual one.
std::string unusual(char tag, const google::protobuf::RepeatedField<int32_t>& values, int usual) {
  if (std::count(values.begin(), values.end(), values[0]) != values.size()) {
    return fmt::format(" {}{}", tag, fmt::join(values, ","));
  }
  return values[0] == usual ? "" : fmt::format(" {}{}", tag, values[0]);
}

std::string operation_text(const v1::Conv& conv) {
  return fmt::format("conv {} * {}{}{}{}{} {}", fmt::join(conv.input(), "x"),
                     fmt::join(conv.weight(), "x"), unusual('s', conv.stride(), 1),
                     unusual('p', conv.padding(), 0), unusual('d', conv.dilation(), 1),
                     conv.groups() == 1 ? "" : fmt::format(" g{}", conv.groups()),
                     v1::Conv::Layout_Name(conv.layout()));
}

std::string operation_text(const v1::Gemm& gemm) {
  return fmt::format("gemm {}x{}x{} {}{}{}", gemm.m(), gemm.n(), gemm.k(),
                     gemm.trans_a() ? 'T' : 'N', gemm.trans_b() ? 'T' : 'N',
                     gemm.batch() == 1 ? "" : fmt::format(" b{}", gemm.batch()));
}

std::string operation_text(const v1::Rope& rope) {
  return fmt::format("rope b{} h{} s{} d{}/{}{} {} {}", rope.batch(), rope.heads(), rope.seq(),
                     rope.rotary_dim(), rope.head_dim(), rope.interleaved() ? " interleaved" : "",
                     v1::Rope::Layout_Name(rope.layout()),
                     v1::Rope::Positions_Name(rope.positions()));
}

}  // namespace

std::string describe(const v1::Problem& problem) {
  std::string text = type_text(problem.dtype());
  if (problem.output_dtype() != problem.dtype())
    text.append(">").append(type_text(problem.output_dtype()));
  text += ' ';
  if (problem.has_conv()) text += operation_text(problem.conv());
  if (problem.has_gemm()) text += operation_text(problem.gemm());
  if (problem.has_rope()) text += operation_text(problem.rope());
  if (!problem.epilogue().empty()) text += ' ';
  for (const auto& step : problem.epilogue()) text += "+" + v1::EpilogueStep::Op_Name(step.op());
  return text;
}

}  // namespace hone
