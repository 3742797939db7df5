// Which choices to try next, and which to keep. Everything here is pure.
#pragma once

#include <vector>

#include "hone/v1/record.pb.h"
#include "kernels/kernels.h"

namespace hone::tuner {

// Indices into a list of choices.
using Picks = std::vector<size_t>;

// What candidates are ranked by: the geometric mean of the two published times. Dependent launch is
// switched off where it does not help.
double score_us(const v1::Timing& timing);

// The best guess, the hints that are in the list, and then the rest of its first `count`.
Picks opening_picks(const std::vector<kernels::Choice>& choices,
                    const std::vector<v1::Candidate>& hints, int count);

// Up to `count` choices that are not `tried`, each of a leader's family and as like it as can be.
// The first leader gets half of them.
Picks neighbours(const std::vector<kernels::Choice>& choices, const std::vector<bool>& tried,
                 const Picks& leaders, int count);

struct Finalist {
  size_t index;
  double score_us;
  int64_t workspace_bytes;
};

// The fastest one's `index`. Near-ties go to less workspace, then to the lower index.
size_t pick_winner(const std::vector<Finalist>& finalists);

}  // namespace hone::tuner
