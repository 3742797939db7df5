#include "formats/vocabulary.h"

#include "formats/problem_set.h"
#include "formats/text.h"

namespace hone::formats {

v1::DataType data_type_named(std::string_view name) {
  const std::string word = lowered(name);
  if (one_of(word, {"f32", "fp32", "f32_r", "s", "float", "float_type"})) return v1::F32;
  if (one_of(word, {"f16", "fp16", "f16_r", "h", "half", "half_type", "float16"})) return v1::F16;
  if (one_of(word, {"bf16", "bfp16", "bf16_r", "bfloat16", "bf16_type"})) return v1::BF16;
  if (word.starts_with("i8") || word.starts_with("int8")) throw Unsupported("int8");
  if (holds(word, "f8") || holds(word, "fp8") || holds(word, "float8")) throw Unsupported("fp8");
  throw Unsupported("the type " + excerpt(word));
}

v1::EpilogueStep& append_step(v1::Problem& problem, v1::EpilogueStep::Op op) {
  v1::EpilogueStep& step = *problem.add_epilogue();
  step.set_op(op);
  return step;
}

}  // namespace hone::formats
