// What names a record, and which of two records for one name is kept.
#pragma once

#include <functional>
#include <string>

#include "hone/v1/record.pb.h"

namespace hone::db {

// A serialised Record that holds only `problem`, `device` and `timing_mode`.
using Key = std::string;

// Takes a canonical problem.
Key key_of(v1::Problem problem, const v1::Device& device, v1::TimingMode mode);
Key key_of(const v1::Record& record);

// Names a key for people: the same twelve digits in every database.
std::string short_id(const v1::Record& record);

// What made a record's kernel.
struct Origin {
  std::string family;
  int family_revision = 0;
  std::string kernels_digest;
  std::string compiler;

  bool operator==(const Origin&) const = default;
};

Origin origin_of(const v1::Record& record);

// Worst first.
enum class Standing { withdrawn, stale, current };

// Only those who know the kernels and the compiler can tell.
using Judge = std::function<Standing(const Origin&)>;

// A strict total order over the records of one key, so that merging gives one result in any order.
// It reads no source, code object or candidates.
bool better(const v1::Record& a, const v1::Record& b, const Judge& judge);

// Throws std::invalid_argument unless a record from elsewhere is whole and agrees with itself.
void validate(const v1::Record& record);

}  // namespace hone::db
