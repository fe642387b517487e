//if INT8
/* The chip has no FPU. Define this yourself for one that is not recognised here. */
#if !defined MODEL_SOFT_FLOAT && (defined __SOFTFP__ || (defined __riscv && !defined __riscv_flen))
#define MODEL_SOFT_FLOAT
#endif

//end
/* On x86 Linux, a second copy of the code uses AVX2 where the processor has it. */
#if defined __x86_64__ && defined __GLIBC__ && __GNUC__ >= 8 && !defined __AVX__ && \
    !defined __SANITIZE_THREAD__ && !defined MODEL_NO_DISPATCH
#define MODEL_DISPATCH __attribute__((target_clones("avx2", "default")))
#define MODEL_HAS_AVX2_COPY
#else
#define MODEL_DISPATCH
#endif

/* The numbers in a vector register, if the compiler has any. */
#if !defined __GNUC__ || defined MODEL_SOFT_FLOAT
#define MODEL_LANES 1
#elif defined __AVX512F__
#define MODEL_LANES 16
#elif defined __AVX__ || defined MODEL_HAS_AVX2_COPY
#define MODEL_LANES 8
#elif defined __SSE2__ || defined __ARM_NEON
#define MODEL_LANES 4
#else
#define MODEL_LANES 1
#endif

/* Loops vectorise only around inlined code. A small chip would rather save the flash. */
#if MODEL_LANES > 1
#define MODEL_INLINE static inline __attribute__((always_inline))
#else
#define MODEL_INLINE static inline
#endif

#if defined __clang__ || __GNUC__ >= 8
#define MODEL_UNROLL _Pragma("GCC unroll 8")
#else
#define MODEL_UNROLL
#endif

#if defined __GNUC__ || defined _MSC_VER
#define MODEL_RESTRICT __restrict
#else
#define MODEL_RESTRICT
#endif

MODEL_INLINE uint32_t model_bits(float x) {
    union { float number; uint32_t bits; } both;
    both.number = x;
    return both.bits;
}

MODEL_INLINE float model_from_bits(uint32_t bits) {
    union { float number; uint32_t bits; } both;
    both.bits = bits;
    return both.number;
}

//if INT8
/* Without an FPU, these take a third of the instructions of the compiler's own. They may round
 * the last bit differently, and leave it the very large and the very small numbers. */
#ifdef MODEL_SOFT_FLOAT
static float model_mul(float a, float b) {
    const uint32_t x = model_bits(a), y = model_bits(b);
    const uint32_t x_exponent = x << 1 >> 24, y_exponent = y << 1 >> 24;
    if (x_exponent - 65 > 124 || y_exponent - 65 > 124) return x << 1 && y << 1 ? a * b : 0.0f;
    const uint32_t m = (x << 8 | 0x80000000u) >> 16, n = (y << 8 | 0x80000000u) >> 16;
    uint32_t top = (x ^ y) >> 31 << 8 | (x_exponent + y_exponent - 127);
    uint32_t product = m * n + ((m * (y & 255) + n * (x & 255)) >> 8);
    if (!(product >> 31)) product <<= 1, top--;
    return model_from_bits((top << 23) + (((product >> 7) + 1) >> 1));
}
static float model_add(float a, float b) {
    uint32_t x = model_bits(a), y = model_bits(b);
    if (x << 1 < y << 1) x = model_bits(b), y = model_bits(a);
    const uint32_t exponent = x << 1 >> 24, shift = exponent - (y << 1 >> 24);
    if (shift > 25 || !(y << 1)) return model_from_bits(x);
    if (exponent - 32 > 220) return model_from_bits(x) + model_from_bits(y);
    const uint32_t smaller = (y << 8 | 0x80000000u) >> 1 >> shift;
    uint32_t sum = (x << 8 | 0x80000000u) >> 1, top = x >> 23;
    sum = (x ^ y) >> 31 ? sum - smaller : sum + smaller;
    if (!sum) return 0.0f;
    while (!(sum >> 31)) sum <<= 1, top--;
    return model_from_bits((top << 23) + (((sum >> 7) + 1) >> 1));
}
#else
#define model_mul(a, b) ((a) * (b))
#define model_add(a, b) ((a) + (b))
#endif
//else
#define model_mul(a, b) ((a) * (b))
#define model_add(a, b) ((a) + (b))
//end

#define model_sub(a, b) model_add(a, -(b))

#define model_mul_add(a, b, c) model_add(model_mul(a, b), c)

/* Whole numbers that compare as the floats do, for chips without an FPU. */
#ifdef MODEL_SOFT_FLOAT
static inline int32_t model_rank(float x) {
    const int32_t size = (int32_t)(model_bits(x) & 0x7FFFFFFFu);
    return model_bits(x) >> 31 ? -size : size;
}
#else
#define model_rank(x) (x)
#endif

MODEL_INLINE float model_abs(float x) {
#ifdef __GNUC__
    return __builtin_fabsf(x);
#else
    return model_from_bits(model_bits(x) & 0x7FFFFFFFu);
#endif
}

static inline void model_copy(float *MODEL_RESTRICT out, const float *x, size_t count) {
#if MODEL_LANES == 1
    MODEL_UNROLL
#endif
    for (size_t j = 0; j < count; j++) out[j] = x[j];
}

static inline void model_clear(float *out, size_t count) {
    for (size_t j = 0; j < count; j++) out[j] = 0.0f;
}
