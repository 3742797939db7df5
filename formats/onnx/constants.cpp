#include "formats/onnx/constants.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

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

// An index as Python reads one: from the end if negative, and clamped.
int64_t place_in(int64_t extent, int64_t index) {
  return std::clamp<int64_t>(index < 0 ? index + extent : index, 0, extent);
}

// Slice and Transpose, which pick elements at an offset and a stride for each axis of the output.
// Exporters use both on small matrices to reorder the amounts of a Pad.
Numbers rearranged(const onnx::NodeProto& node, const KnownInputs& inputs, const Shape& output) {
  const Shape& shape = *inputs[0]->shape;
  const int rank = static_cast<int>(shape.size());
  const Numbers& numbers = *inputs[0]->numbers;
  if (output.size() != shape.size() || numbers.empty()) return {};
  Shape packed(rank, 1);
  for (int axis = rank - 1; axis > 0; --axis) packed[axis - 1] = packed[axis] * shape[axis];

  Shape strides = packed;
  int64_t offset = 0;
  if (node.op_type() == "Transpose") {
    const auto& order = attribute(node, "perm").ints();
    for (int axis = 0; axis < rank; ++axis) {
      strides[axis] = packed.at(axis < order.size() ? order[axis] : rank - 1 - axis);
    }
  } else {
    for (size_t i = 0; i < inputs.at(1)->numbers->size(); ++i) {
      const auto given = [&](int input, int64_t absent) {
        return has_input(node, input) ? to_integer(inputs[input]->numbers->at(i)) : absent;
      };
      const int64_t axis = place_in(rank, given(3, static_cast<int64_t>(i)));
      offset += packed.at(axis) * std::min(place_in(shape[axis], given(1, 0)), shape[axis] - 1);
      strides[axis] = packed[axis] * std::clamp(given(4, 1), -kMaxNumbers, kMaxNumbers);
    }
  }
  Numbers result(element_count(output));
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    int64_t at = offset;
    for (int64_t axis = rank - 1, rest = i; axis >= 0; rest /= output[axis--]) {
      at += rest % output[axis] * strides[axis];
    }
    result[i] = numbers.at(at);
  }
  return result;
}

// Element `i` of a result whose operands are scalars or as long as it is.
std::optional<double> elementwise(const std::string& op, const KnownInputs& inputs, size_t i) {
  const auto at = [&](size_t input) {
    const Numbers& numbers = *inputs[input]->numbers;
    return numbers.empty() ? NAN : numbers[i % numbers.size()];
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

// For inputs of at most one dimension, whose elements are all known.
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
  value.numbers.reset();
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
  const Shape& shape = *inputs[0]->shape;
  bool known = count <= kMaxNumbers && inputs[0]->numbers;
  bool lists = true;
  for (int i = 0; i < node.input_size(); ++i) {
    known &= !has_input(node, i) || inputs[i]->numbers;
    lists &= inputs[i]->numbers && inputs[i]->shape->size() <= 1;
  }
  Numbers result;
  if (op == "Shape") {
    const int64_t start = place_in(std::ssize(shape), int_attribute(node, "start", 0));
    const int64_t end = place_in(std::ssize(shape), int_attribute(node, "end", kMaxNumbers));
    result.assign(shape.begin() + start, shape.begin() + std::max(start, end));
  } else if (one_of(op, {"Identity", "Cast", "CastLike", "Reshape", "Squeeze", "Unsqueeze"})) {
    result = inputs[0]->numbers.value_or(Numbers{});
  } else if (known && (op == "Transpose" || (op == "Slice" && has_input(node, 1)))) {
    try {
      result = rearranged(node, inputs, *output.shape);
    } catch (const std::out_of_range&) {
      throw std::invalid_argument("a " + op + " does not fit its input");
    }
  } else if (known && lists) {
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
