// Loads, stores and reductions for every kernel.

#define UNROLL _Pragma("unroll")

typedef long long Long;       // every argument is this or a pointer
typedef unsigned short Half;  // a bfloat16

// Neighbouring values that move in one instruction.
template <int N, class T = float>
struct alignas(N * sizeof(T)) Pack {
  T at[N];
  DEVICE T& operator[](int i) { return at[i]; }
  DEVICE const T& operator[](int i) const { return at[i]; }
};

template <int N>
DEVICE Pack<N> load(const float* from) {
  return *reinterpret_cast<const Pack<N>*>(from);
}

template <int N>
DEVICE Pack<N> load(const Half* from) {
  const Pack<N, Half> halves = *reinterpret_cast<const Pack<N, Half>*>(from);
  Pack<N> values;
  UNROLL for (int i = 0; i < N; ++i) values[i] = __uint_as_float(unsigned(halves[i]) << 16);
  return values;
}

template <int N>
DEVICE void store(float* to, Pack<N> values) {
  *reinterpret_cast<Pack<N>*>(to) = values;
}

template <int N>
DEVICE void store(Half* to, Pack<N> values) {
  if constexpr (N == 1) {
    *to = Half(two_halves(values[0], 0));
  } else {
    Pack<N / 2, unsigned> words;
    UNROLL for (int i = 0; i < N / 2; ++i) words[i] = two_halves(values[2 * i], values[2 * i + 1]);
    *reinterpret_cast<Pack<N / 2, unsigned>*>(to) = words;
  }
}

DEVICE float rough_sigmoid(float x) { return 0.5f * rough_tanh(0.5f * x) + 0.5f; }

DEVICE unsigned mix(unsigned state, float part) {
  state = (state ^ unsigned(part)) * HASH_FIRST;
  state = (state ^ state >> 15) * HASH_SECOND;
  return state ^ state >> 13;
}

DEVICE float uniform(float key, float salt, float row, float column) {
  return float(mix(mix(mix(mix(0, key), salt), row), column) >> 8) * (1.0f / (1 << 24));
}

struct Sum {
  static DEVICE float start() { return 0; }
  static DEVICE float of(float a, float b) { return a + b; }
};

struct Max {
  static DEVICE float start() { return __uint_as_float(0xff800000); }
  static DEVICE float of(float a, float b) { return fmaxf(a, b); }
};

// Combines the threads that are a multiple of STRIDE apart within each run of SPAN.
// Both are powers of two, and the whole warp, or past 32 the whole block, must call it.
template <class Reduction, int STRIDE, int SPAN>
DEVICE float across(float value) {
  UNROLL for (int bit = STRIDE; bit < SPAN && bit < 32; bit *= 2)
    value = Reduction::of(value, shuffle(value, bit));
  if constexpr (SPAN > 32) {
    float* shared = reinterpret_cast<float*>(shared_memory());
    shared[threadIdx.x] = value;
    sync_block();
    const float* first = shared + threadIdx.x / SPAN * SPAN + threadIdx.x % 32;
    value = first[0];
    UNROLL for (int at = 32; at < SPAN; at += 32) value = Reduction::of(value, first[at]);
    sync_block();
  }
  return value;
}
