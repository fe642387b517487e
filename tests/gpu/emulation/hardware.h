// Stands in for netrunner/backends/cuda/kernels/hardware.cuh, following the PTX manual.

#include "threads.h"

#define DEVICE inline
#define KERNEL(threads) void
#define CLUSTER(blocks)
#define threadIdx place.thread
#define blockIdx place.block
#define gridDim place.grid

extern "C" float fabsf(float), expf(float), logf(float), tanhf(float), sqrtf(float), floorf(float),
    fmaxf(float, float);

inline float __uint_as_float(unsigned word) { return __builtin_bit_cast(float, word); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline char* shared_memory() { return place.shared; }
inline void sync_block() { meet(BLOCK); }
inline void sync_cluster() { meet(CLUSTER); }
inline float rough_tanh(float x) { return tanhf(x); }

inline float shuffle(float value, int bits) {
  const unsigned word = __float_as_uint(value);
  return __uint_as_float(gather_warp(&word, 1)[threadIdx.x % 32 ^ bits][0]);
}

inline unsigned to_half(float value) {
  const unsigned word = __float_as_uint(value);
  return value != value ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
}

inline unsigned two_halves(float low, float high) { return to_half(low) | to_half(high) << 16; }

inline void tensor_product(float* sums, const unsigned* a, const unsigned* b) {
  const unsigned mine[6] = {a[0], a[1], a[2], a[3], b[0], b[1]};
  const auto lanes = gather_warp(mine, 6);
  const int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    const int row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
    for (int k = 0; k < 16; k += 2) {
      const unsigned left = lanes[row % 8 * 4 + k % 8 / 2][row / 8 + k / 8 * 2];
      const unsigned right = lanes[column * 4 + k % 8 / 2][4 + k / 8];
      sums[i] += __uint_as_float(left << 16) * __uint_as_float(right << 16) +
                 __uint_as_float(left & ~0xffffu) * __uint_as_float(right & ~0xffffu);
    }
  }
}

template <int BYTES>
void start_copy(void* shared, const void* global) {
  if (((unsigned long)shared | (unsigned long)global) % BYTES) refuse("a misaligned copy");
  queue_copy(shared, global, BYTES);
}

template <int GROUPS_LEFT>
void await_copies() {
  finish_copies(GROUPS_LEFT);
}

struct alignas(8) Counter {
  int bytes;
  bool expected, parity;

  void reset() { *this = {}; }

  void add(int change) {
    made_progress();
    bytes += change;
    if (expected && bytes == 0) expected = false, parity = !parity;
  }

  void expect(int count) {
    if (expected) refuse("two arrivals in one round");
    expected = true;
    add(count);
  }

  void await(int round) {
    while (parity == (round & 1)) give_way();
    made_progress();
  }
};

inline void send_word(int block, void* shared, Counter* counter, unsigned word) {
  __builtin_memcpy(in_block(block, shared), &word, 4);
  reinterpret_cast<Counter*>(in_block(block, counter))->add(-4);
}

inline void send_floats(int block, void* shared, Counter* counter, float first, float second) {
  send_word(block, shared, counter, __float_as_uint(first));
  send_word(block, static_cast<float*>(shared) + 1, counter, __float_as_uint(second));
}

template <int...>
struct Numbers {};

template <class... Parameters, int... AT>
void call_with(void (*kernel)(Parameters...), const long long* values, Numbers<AT...>) {
  kernel((Parameters)values[AT]...);
}

template <class... Parameters>
void call(void (*kernel)(Parameters...), const long long* values) {
  call_with(kernel, values, Numbers<__integer_pack(sizeof...(Parameters))...>{});
}
