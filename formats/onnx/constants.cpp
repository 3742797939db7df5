#include "formats/onnx/constants.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "formats/half.h"
#include "formats/text.h"
#include "proto/problem.h"

namespace hone::formats {
namespace {

using onnx::TensorProto;
using KnownInputs = std::vector<const Value*>;

constexpr int64_t kMaxNumbers = 64;

// From the raw bytes where there are any, else from the field for the type.
template <typename Raw, typename Field>
Numbers stored_numbers(const TensorProto& tensor, const Field& field) {
  Numbers numbers(field.begin(), field.end());
  for (size_t at = 0; at + sizeof(Raw) <= tensor.raw_data().size(); at += sizeof(Raw)) {
    Raw raw;
    std::memcpy(&raw, tensor.raw_data().data() + at, sizeof(Raw));
    numbers.push_back(static_cast<double>(raw));
  }
  return numbers;
}

Numbers tensor_numbers(const TensorProto& tensor) {
  switch (tensor.data_type()) {
    case TensorProto::FLOAT:
      return stored_numbers<float>(tensor, tensor.float_data());
    case TensorProto::DOUBLE:
      return stored_numbers<double>(tensor, tensor.double_data());
    case TensorProto::INT32:
      return stored_numbers<int32_t>(tensor, tensor.int32_data());
    case TensorProto::INT64:
      return stored_numbers<int64_t>(tensor, tensor.int64_data());
    case TensorProto::FLOAT16:
    case TensorProto::BFLOAT16:
      break;
    default:
      return {};
  }
  Numbers numbers = stored_numbers<uint16_t>(tensor, tensor.int32_data());
  for (double& number : numbers) {
    const auto bits = static_cast<uint16_t>(to_integer(number));
    number = tensor.data_type() == TensorProto::FLOAT16
                 ? widen_half(bits)
                 : std::bit_cast<float>(uint32_t{bits} << 16);
  }
  return numbers;
}

void read_constant_node(const onnx::NodeProto& node, Value& output) {
  if (node.attribute_size() != 1) return;
  const onnx::AttributeProto& given = node.attribute(0);
  if (given.has_t()) return read_constant(given.t(), output);
  TensorProto tensor;
  tensor.set_data_type(given.name().starts_with("value_int") ? TensorProto::INT64
                                                             : TensorProto::FLOAT);
  *tensor.mutable_int64_data() = given.ints();
  *tensor.mutable_float_data() = given.floats();
  if (given.name() == "value_int") {
    tensor.add_int64_data(given.i());
  } else if (given.name() == "value_float") {
    tensor.add_float_data(given.f());
  } else if (one_of(given.name(), {"value_ints", "value_floats"})) {
    tensor.add_dims(given.ints_size() + given.floats_size());
  } else {
    return;
  }
  read_constant(tensor, output);
}

// As Python's numbers[start:end].
Numbers sliced(const Numbers& numbers, int64_t start, int64_t end) {
  const int64_t size = std::ssize(numbers);
  const auto place = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
  };
  return {numbers.begin() + place(start), numbers.begin() + std::max(place(start), place(end))};
}

// Element `i` of a result whose operands are scalars or as long as it is.
std::optional<double> elementwise(const std::string& op, const KnownInputs& inputs, size_t i) {
  const auto at = [&](size_t input) {
    return (*inputs[input]->numbers)[i % inputs[input]->numbers->size()];
  };
  if (inputs.size() == 1 && op == "Sqrt") return std::sqrt(at(0));
  if (inputs.size() == 3 && op == "Where") return at(0) != 0 ? at(1) : at(2);
  if (inputs.size() != 2) return std::nullopt;
  if (op == "Add") return at(0) + at(1);
  if (op == "Sub") return at(0) - at(1);
  if (op == "Mul") return at(0) * at(1);
  if (op == "Div") return at(0) / at(1);
  if (op == "Equal") return at(0) == at(1) ? 1 : 0;
  if (op == "Mod" && at(0) >= 0 && at(1) > 0) return std::fmod(at(0), at(1));
  return std::nullopt;
}

// For inputs of at most one dimension, whose elements are all known and at least one.
Numbers computed(const onnx::NodeProto& node, const KnownInputs& inputs, int64_t count) {
  const std::string op = operator_of(node);
  const Numbers& first = *inputs[0]->numbers;
  Numbers result;
  if (op == "Concat") {
    for (const Value* input : inputs)
      result.insert(result.end(), input->numbers->begin(), input->numbers->end());
  } else if (op == "Gather" && inputs.size() == 2) {
    for (const double number : *inputs[1]->numbers) {
      const int64_t index = to_integer(number) + (number < 0 ? std::ssize(first) : 0);
      if (index >= 0 && index < std::ssize(first)) result.push_back(first[index]);
    }
  } else if (op == "Slice" && inputs.size() >= 3) {
    if (inputs.size() == 5 && inputs[4]->numbers->front() != 1) return {};
    result = sliced(first, to_integer(inputs[1]->numbers->front()),
                    to_integer(inputs[2]->numbers->front()));
  } else if (op == "ConstantOfShape") {
    Value fill;
    read_constant(attribute(node, "value").t(), fill);
    if (fill.numbers && !fill.numbers->empty()) result.assign(count, fill.numbers->front());
  } else {
    for (int64_t i = 0; i < count; ++i) {
      if (const auto number = elementwise(op, inputs, i)) result.push_back(*number);
    }
  }
  return result;
}

}  // namespace

bool plausible(const Shape& shape) {
  constexpr size_t kMaxRank = 32;
  const auto in_range = [](int64_t extent) { return extent >= 0 && extent <= kMaxTensorBytes; };
  return shape.size() <= kMaxRank && std::all_of(shape.begin(), shape.end(), in_range);
}

void read_constant(const TensorProto& tensor, Value& value) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  value.constant = true;
  value.type = tensor.data_type();
  if (!plausible(shape)) return;
  value.shape = shape;
  if (element_count(shape) > kMaxNumbers) return;
  Numbers numbers = tensor_numbers(tensor);
  if (std::ssize(numbers) == element_count(shape)) value.numbers = std::move(numbers);
}

void fold_constant(const onnx::NodeProto& node, const KnownInputs& inputs, Value& output) {
  const std::string op = operator_of(node);
  if (op == "Constant") return read_constant_node(node, output);
  if (inputs.empty() || !inputs[0]->shape || !output.shape) return;
  const int64_t count = element_count(*output.shape);
  const auto is_list = [](const Value* input) {
    return input->numbers && !input->numbers->empty() && input->shape->size() <= 1;
  };
  Numbers result;
  if (op == "Shape") {
    result = sliced({inputs[0]->shape->begin(), inputs[0]->shape->end()},
                    int_attribute(node, "start", 0), int_attribute(node, "end", kMaxNumbers));
  } else if (one_of(op, {"Identity", "Cast", "CastLike", "Reshape", "Squeeze", "Unsqueeze"})) {
    result = inputs[0]->numbers.value_or(Numbers{});
  } else if (count <= kMaxNumbers && std::all_of(inputs.begin(), inputs.end(), is_list)) {
    result = computed(node, inputs, count);
  }
  if (std::ssize(result) != count) return;
  if (output.type == TensorProto::INT64 || output.type == TensorProto::INT32) {
    for (double& number : result) number = std::trunc(number);
  }
  output.numbers = std::move(result);
}

int64_t to_integer(double number) {
  constexpr double kLimit = 0x1p62;
  return std::isnan(number) ? 0 : static_cast<int64_t>(std::clamp(number, -kLimit, kLimit));
}

}  // namespace hone::formats
