// Which problems are alike enough that one's winner is worth trying on the other.
#pragma once

#include <cstdint>

#include "hone/v1/record.pb.h"

namespace hone::db {

// Equal for keys that differ only in extents and epilogue. It is a hash: a collision costs no more
// than a useless hint.
int64_t kin_of(const v1::Record& key);

// Grows with the arithmetic.
int64_t size_of(const v1::Problem& problem);

// Between canonical problems of one kin: the doublings that take one's extents to the other's.
double distance(const v1::Problem& a, const v1::Problem& b);

}  // namespace hone::db
