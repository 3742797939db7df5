// Describes a product's tensors to the copy engine.
#pragma once

#include "kernels/product/product.h"

namespace hone::kernels {

// A tile's row in shared memory, as in kernels/device/arch/hopper_interface.h.
constexpr int kLineElements = 64;
constexpr int kLineBytes = 128;

// The product, if the copy engine can read its operands: as they are, or with one repacked.
std::optional<Product> mappable_product(const Task& task);

bool output_mappable(const Task& task, const Product& product);

// For loading `rows` rows of one round of k at a time.
v1::Argument operand_map(const Product& product, const Operand& side, int rows);

// For storing boxes of 16 x 64.
v1::Argument output_map(const Product& product);

}  // namespace hone::kernels
