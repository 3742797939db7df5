// How a depthwise convolution's outputs are shared among threads.
#pragma once

#include "kernels/device/grid.h"

namespace hone::device {

// Which outputs a thread has.
template <class Cfg>
struct DepthwisePlace {
  int image, channel, y, x;
  // The same within the block's part, for shared memory.
  int local_channel, local_y = 0, local_x = 0;
  bool valid;

  HONE_FN DepthwisePlace() {
    using Unsigned = typename Cfg::Grid::Unsigned;
    constexpr u32 spots = Cfg::block_spots;
    u32 spot = threadIdx.x;
    Unsigned block = block_index<typename Cfg::Grid>();
    local_channel =
        (Cfg::channels_last ? peel(spot, Cfg::block_c) : int(spot / spots)) * Cfg::tile_c;
    spot %= spots;
    const int channel_block =
        Cfg::channels_last ? peel(block, Cfg::channel_blocks) : int(block / Cfg::spot_blocks);
    if (!Cfg::channels_last) block %= Cfg::spot_blocks;
    channel = channel_block * Cfg::block_c * Cfg::tile_c + local_channel;
    u32 rest = u32(block);
    if constexpr (Cfg::halo) {
      constexpr int block_h = spots / Cfg::block_w;
      local_x = int(spot % Cfg::block_w) * Cfg::tile_w;
      local_y = int(spot / Cfg::block_w) * Cfg::tile_h;
      x = peel(rest, ceil_div(Cfg::out_w, Cfg::block_w * Cfg::tile_w)) * Cfg::block_w * Cfg::tile_w;
      y = peel(rest, ceil_div(Cfg::out_h, block_h * Cfg::tile_h)) * block_h * Cfg::tile_h;
      x += local_x;
      y += local_y;
    } else {
      rest = rest * spots + spot;
      x = peel(rest, ceil_div(Cfg::out_w, Cfg::tile_w)) * Cfg::tile_w;
      y = peel(rest, ceil_div(Cfg::out_h, Cfg::tile_h)) * Cfg::tile_h;
    }
    image = Cfg::batch == 1 ? 0 : int(rest);
    valid = (!Cfg::spare_spots || rest < Cfg::batch) &
            (Cfg::filters % (Cfg::block_c * Cfg::tile_c) == 0 || channel < Cfg::filters);
  }
};

// Offsets in a tensor of either layout.
template <class Index, bool ChannelsLast, int C, int H, int W>
HONE_FN Index offset_in(int image, int c, int y, int x) {
  return ChannelsLast ? ((Index(image) * H + y) * W + x) * C + c
                      : ((Index(image) * C + c) * H + y) * W + x;
}

}  // namespace hone::device
