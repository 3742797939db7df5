// A block's place in its launch.
#pragma once

#include "kernels/device/arch/interface.h"

namespace hone::device {

// A grid is one long row of blocks, folded into y where it would pass the vendor's limit on x.
template <class Grid>
HONE_FN typename Grid::Unsigned block_index() {
  using Unsigned = typename Grid::Unsigned;
  return Grid::folded ? Unsigned(blockIdx.y) * gridDim.x + blockIdx.x : Unsigned(blockIdx.x);
}

// Folding leaves a few blocks over.
template <class Grid>
HONE_FN bool spare_block() {
  return Grid::folded && block_index<Grid>() >= typename Grid::Unsigned(Grid::blocks);
}

// When a kernel lets the next one start. At once hides the most, but then a whole chain of kernels
// may wait on the GPU, with blocks piled on whichever units had room.
enum class Release { early = 1, late = 2, after_wait = 3 };

template <class Cfg>
HONE_FN void release_successor_if(Release now) {
  if (Cfg::release == int(now)) release_successor();
}

// Runs `read_weights` as early as is safe.
template <class Cfg, class Read>
HONE_FN void read_weights_and_wait(Read read_weights) {
  if (!Cfg::constant_weights) wait_for_predecessor();
  read_weights();
  if (Cfg::constant_weights) wait_for_predecessor();
  release_successor_if<Cfg>(Release::after_wait);
}

}  // namespace hone::device
