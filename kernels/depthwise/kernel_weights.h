// Two ways to bring a depthwise filter to a thread.
#pragma once

#include "kernels/depthwise/kernel_place.h"
#include "kernels/device/vector.h"

namespace hone::device {

// Weights that each thread reads for itself.
template <class Cfg>
class OwnWeights {
  using T = typename Cfg::In;
  static constexpr int taps = Cfg::piece_h * Cfg::piece_w;

 public:
  HONE_FN OwnWeights(const T* weight, const DepthwisePlace<Cfg>& place)
      : first_(weight + typename Cfg::Index(place.channel) * Cfg::filter_h * Cfg::filter_w),
        valid_(place.valid) {}

  HONE_FN void request() { seek(0, 0); }
  HONE_FN void land() const {}

  HONE_FN void seek(int tap_y, int tap_x) {
    const T* corner = first_ + tap_y * Cfg::filter_w + tap_x;
    piece_ = gather<T, Cfg::tile_c * taps, Cfg::weight_vector>([&](int i) {
      const int row = i / taps * Cfg::filter_h + i % taps / Cfg::piece_w;
      return Address<T>{corner + row * Cfg::filter_w + i % Cfg::piece_w, valid_};
    });
  }

  HONE_FN void read(int y, int x, float (&weights)[Cfg::tile_c]) const {
    HONE_UNROLL for (int c = 0; c < Cfg::tile_c; ++c) {
      weights[c] = piece_[c * taps + y * Cfg::piece_w + x];
    }
  }

 private:
  const T* first_;
  bool valid_;
  Vec<T, Cfg::tile_c * taps> piece_;
};

// Weights that the block reads once, in order, and keeps in shared memory as f32, tap by tap.
template <class Cfg>
class StagedWeights {
  using T = typename Cfg::In;
  using Index = typename Cfg::Index;
  static constexpr int taps = Cfg::filter_h * Cfg::filter_w;
  static constexpr int run = Cfg::weight_vector;
  static constexpr int size = Cfg::block_c * Cfg::tile_c * taps;
  static constexpr int a_thread = ceil_div(size, Cfg::threads* run);

 public:
  HONE_FN StagedWeights(const T* weight, const DepthwisePlace<Cfg>& place)
      : weight_(weight),
        first_(Index(place.channel - place.local_channel) * taps),
        mine_(shared() + place.local_channel),
        piece_(mine_) {}

  HONE_FN void request() {
    HONE_UNROLL for (int j = 0; j < a_thread; ++j) {
      const int i = number(j);
      held_[j] = load<run>(Address<T>{
          weight_ + first_ + i, bool((i < size) & (first_ + i < Index(Cfg::filters) * taps))});
    }
  }

  HONE_FN void land() const {
    HONE_UNROLL for (int j = 0; j < a_thread; ++j) {
      if (number(j) >= size) continue;
      HONE_UNROLL for (int e = 0; e < run; ++e) {
        const u32 i = number(j) + e;
        shared()[i % taps * Cfg::weight_pitch + i / taps] = held_[j][e];
      }
    }
  }

  HONE_FN void seek(int tap_y, int tap_x) {
    piece_ = mine_ + (tap_y * Cfg::filter_w + tap_x) * Cfg::weight_pitch;
  }

  HONE_FN void read(int y, int x, float (&weights)[Cfg::tile_c]) const {
    const auto tap = load<Cfg::tile_c>(piece_ + (y * Cfg::filter_w + x) * Cfg::weight_pitch);
    HONE_UNROLL for (int c = 0; c < Cfg::tile_c; ++c) weights[c] = tap[c];
  }

 private:
  static HONE_FN float* shared() { return reinterpret_cast<float*>(shared_memory()); }
  static HONE_FN int number(int j) { return (j * Cfg::threads + int(threadIdx.x)) * run; }

  const T* weight_;
  Index first_;
  const float* mine_;
  const float* piece_;
  Vec<T, run> held_[a_thread];
};

}  // namespace hone::device
