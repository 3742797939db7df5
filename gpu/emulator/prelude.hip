// The HIP language, as far as Hone's kernels use it, for the host's compiler. It follows abi.h at
// the start of every kernel's source. Standard headers would triple the time to compile.

#define HONE_EMULATOR 1
#define HONE_EMULATOR_EXPORT extern "C" __attribute__((visibility("default")))

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__

HONE_EMULATOR_EXPORT hone::emulator::Context hone_context;
hone::emulator::Context hone_context;

static const hone::emulator::Index& threadIdx = hone_context.thread;
static const hone::emulator::Index& blockIdx = hone_context.block;
static const hone::emulator::Index& blockDim = hone_context.block_extents;
static const hone::emulator::Index& gridDim = hone_context.grid_extents;

inline void __syncthreads() { hone_context.sync_block(hone_context.scheduler); }
inline void __threadfence() { asm volatile("" ::: "memory"); }

// Threads switch only at barriers, so plain arithmetic is atomic.
#define HONE_ATOMIC(name, Type, result)         \
  inline Type name(Type* address, Type value) { \
    const Type old = *address;                  \
    *address = result;                          \
    return old;                                 \
  }
HONE_ATOMIC(atomicAdd, unsigned, old + value)
HONE_ATOMIC(atomicAdd, int, int(unsigned(old) + unsigned(value)))
HONE_ATOMIC(atomicAdd, unsigned long long, old + value)
HONE_ATOMIC(atomicAdd, float, old + value)
HONE_ATOMIC(atomicMin, unsigned, value < old ? value : old)
HONE_ATOMIC(atomicMin, unsigned long long, value < old ? value : old)
HONE_ATOMIC(atomicMax, unsigned, value > old ? value : old)
HONE_ATOMIC(atomicMax, unsigned long long, value > old ? value : old)
#undef HONE_ATOMIC

#define HONE_MATH_1(name)                  \
  extern "C" double name(double) noexcept; \
  extern "C" float name##f(float) noexcept;
#define HONE_MATH_2(name)                          \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept;
// clang-format off
HONE_MATH_1(exp) HONE_MATH_1(exp2) HONE_MATH_1(expm1) HONE_MATH_1(log) HONE_MATH_1(log2)
HONE_MATH_1(log1p) HONE_MATH_1(tanh) HONE_MATH_1(erf) HONE_MATH_1(erfc) HONE_MATH_1(sin)
HONE_MATH_1(cos) HONE_MATH_1(fabs) HONE_MATH_1(sqrt) HONE_MATH_1(floor) HONE_MATH_1(ceil)
HONE_MATH_1(rint) HONE_MATH_1(round) HONE_MATH_1(trunc)
HONE_MATH_2(fmin) HONE_MATH_2(fmax) HONE_MATH_2(pow) HONE_MATH_2(copysign) HONE_MATH_2(fmod)
// clang-format on
#undef HONE_MATH_1
#undef HONE_MATH_2
extern "C" double fma(double, double, double) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
extern "C" double ldexp(double, int) noexcept;
extern "C" float ldexpf(float, int) noexcept;
extern "C" void* memcpy(void*, const void*, decltype(sizeof 0)) noexcept;

inline float __expf(float x) { return expf(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

namespace hone::emulator {

// The block's dynamic shared memory: aligned to 1024 bytes, and 0xff throughout when it starts.
inline char* shared_memory() { return hone_context.shared; }

inline char* cluster_shared_memory(int rank) {
  return hone_context.cluster_shared(hone_context.scheduler, rank);
}

inline void cluster_sync() { hone_context.sync_cluster(hone_context.scheduler); }

inline void barrier(int id, int threads) {
  hone_context.barrier(hone_context.scheduler, id, threads);
}

// Every lane of the wave calls it. Lane i's bytes are at i * bytes, until this lane's next call.
inline const char* wave_gather(const void* mine, int bytes) {
  return hone_context.wave_gather(hone_context.scheduler, mine, bytes);
}

// For spin waits.
inline void yield() { hone_context.yield(hone_context.scheduler); }

template <auto kernel, class = decltype(kernel)>
struct Signature;

template <auto kernel, class... Parameters>
struct Signature<kernel, void (*)(Parameters...)> {
  template <class... Arguments>
  static void unpack(void** rest, Arguments... taken) {
    if constexpr (sizeof...(taken) == sizeof...(Parameters)) {
      kernel(*static_cast<Parameters*>(taken)...);
    } else {
      unpack(rest + 1, taken..., *rest);
    }
  }

  static constexpr Entry entry(int max_threads = 1024, int = 0) {
    return {unpack<>, max_threads, sizeof...(Parameters), {sizeof(Parameters)...}};
  }
};

}  // namespace hone::emulator
