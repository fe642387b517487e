#if MODEL_LANES > 1
typedef float model_vector __attribute__((vector_size(4 * MODEL_LANES), aligned(4), may_alias));
#else
typedef float model_vector;
#endif

/* Up to 8 vectors of a product's units, whose sums stay in registers. */
MODEL_INLINE void model_tile(float *out, size_t vectors, const float *x, size_t inputs,
                             const float *weights, size_t width, int adding) {
    const model_vector zero = {0};
    model_vector sums[8], *const results = (model_vector *)out;
    MODEL_UNROLL for (size_t k = 0; k < 8; k++) sums[k] = adding && k < vectors ? results[k] : zero;
    for (size_t i = 0; i < inputs; i++, weights += width) {
        MODEL_UNROLL for (size_t k = 0; k < 8; k++) {
            const size_t at = k * MODEL_LANES / 32 * 32 * inputs + k * MODEL_LANES % 32;
            if (k < vectors)
                sums[k] = model_mul_add(x[i], *(const model_vector *)(weights + at), sums[k]);
        }
    }
    MODEL_UNROLL for (size_t k = 0; k < 8; k++)
        if (k < vectors) results[k] = sums[k];
}

/* out = x * weights, or out += that. The weights come in panels of 32 units, the last perhaps of
 * fewer, and a panel has a row for each input. */
MODEL_INLINE void model_product(float *out, size_t units, const float *x, size_t inputs,
                                const float *weights, int adding) {
    const size_t tile = 8 * MODEL_LANES, rest = units % 32, full = units - rest;
    const size_t tiled = full - full % tile, alone = units % (MODEL_LANES > 1 ? MODEL_LANES : 8);
    const float *const last = weights + full * inputs;
    for (size_t j = 0; j < tiled; j += tile)
        model_tile(out + j, 8, x, inputs, weights + (j - j % 32) * inputs + j % 32, 32, adding);
#if MODEL_LANES > 1
    if (tiled < full)
        model_tile(out + tiled, (full - tiled) / MODEL_LANES, x, inputs, weights + tiled * inputs,
                   32, adding);
    if (rest > alone) model_tile(out + full, rest / MODEL_LANES, x, inputs, last, rest, adding);
#else
    for (size_t k = 0; k < rest - alone; k += 8)
        model_tile(out + full + k, 8, x, inputs, last + k, rest, adding);
#endif
    for (size_t k = 0; k < alone; k++) {
        const size_t j = units - alone + k;
        float sum = adding ? out[j] : 0.0f;
        for (size_t i = 0; i < inputs; i++) sum = model_mul_add(x[i], last[i * rest + j % 32], sum);
        out[j] = sum;
    }
}

/* The inputs of a product, as whole numbers. */
typedef union {
    int16_t values[MODEL_BLOCK];
    uint32_t alignment;
} model_integers;

/* Their sizes add up to about 32,000, so that no sum can overflow. Gives what 1 stands for. */
static inline float model_quantize(int16_t *out, const float *x, size_t count) {
    float total = 1e-30f;
    MODEL_UNROLL for (size_t i = 0; i < count; i++) total = model_add(total, model_abs(x[i]));
    const float gain = 32000.0f / total;
    /* Adding 1.5 * 2^23 leaves the nearest whole number in the low bits. */
    MODEL_UNROLL for (size_t i = 0; i < count; i++)
        out[i] = (int16_t)model_bits(model_mul_add(x[i], gain, 12582912.0f));
    for (size_t i = count; i % 4; i++) out[i] = 0;
    return model_mul(total, 1.0f / 32000);
}

/* The sums of four units, from a word of each for every four inputs. Gives the next word.
 * A weight is read as 16 bits, with the byte below it for a fraction, which its rounding has
 * allowed for. So nothing needs unpacking, and two dual multiply-adds take a word. */
#if defined __GNUC__ && defined __ARM_FEATURE_SIMD32 && defined __thumb2__ && defined __ARMEL__
#define MODEL_TWO_UNITS(a, b)                 \
    "ldrd %[v], %[w], [%[words]], #8\n"       \
    "smlad " a ", %[v], %[later], " a "\n"    \
    "smlad " b ", %[w], %[later], " b "\n"    \
    "lsl %[v], %[v], #8\n"                    \
    "lsl %[w], %[w], #8\n"                    \
    "smlad " a ", %[v], %[earlier], " a "\n"  \
    "smlad " b ", %[w], %[earlier], " b "\n"
#define MODEL_FOUR_INPUTS                     \
    "ldrd %[earlier], %[later], [%[x]], #8\n" \
    MODEL_TWO_UNITS("%[a]", "%[b]") MODEL_TWO_UNITS("%[c]", "%[d]")
#define MODEL_ASSEMBLY(code)                                                                    \
    __asm__(code : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [words] "+r"(words),     \
                   [x] "+r"(x), [v] "=&r"(v), [w] "=&r"(w), [earlier] "=&r"(earlier),           \
                   [later] "=&r"(later) : : "memory")
static inline const uint32_t *model_dot(uint32_t *sums, const int16_t *x, size_t fours,
                                        const uint32_t *words) {
    const int16_t *const end = x + 16 * (fours / 4);
    uint32_t a = 0, b = 0, c = 0, d = 0, v, w, earlier, later;
    while (x != end)
        MODEL_ASSEMBLY(MODEL_FOUR_INPUTS MODEL_FOUR_INPUTS MODEL_FOUR_INPUTS MODEL_FOUR_INPUTS);
    if (fours & 2) MODEL_ASSEMBLY(MODEL_FOUR_INPUTS MODEL_FOUR_INPUTS);
    if (fours & 1) MODEL_ASSEMBLY(MODEL_FOUR_INPUTS);
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
    return words;
}
#else
static inline const uint32_t *model_dot(uint32_t *sums, const int16_t *x, size_t fours,
                                        const uint32_t *words) {
    MODEL_UNROLL for (size_t k = 0; k < 4; k++) sums[k] = 0;
    for (; fours; fours--, x += 4, words += 4) {
        MODEL_UNROLL for (size_t k = 0; k < 4; k++) {
            sums[k] += (uint32_t)((int32_t)(int16_t)(words[k] << 8) * x[0]);
            sums[k] += (uint32_t)((int32_t)(int16_t)(words[k] >> 8) * x[1]);
            sums[k] += (uint32_t)((int32_t)(int16_t)words[k] * x[2]);
            sums[k] += (uint32_t)((int32_t)(int16_t)(words[k] >> 16) * x[3]);
        }
    }
    return words;
}
#endif

/* One weight of a matrix with so many inputs, as model_dot reads it. */
static inline float model_weight(const uint32_t *words, size_t inputs, size_t input, size_t unit) {
    const uint32_t word = words[(unit / 4 * ((inputs + 3) / 4) + input / 4) * 4 + unit % 4];
    const size_t k = input % 4;
    return (float)(int16_t)(k == 0 ? word << 8 : k == 1 ? word >> 8 : k == 2 ? word : word >> 16);
}

/* out = x * weights, or out += that. */
static void model_product8(float *out, size_t units, const float *x, size_t inputs,
                           const uint32_t *words, const float *scales, int adding,
                           model_integers *integers) {
    const float step = model_quantize(integers->values, x, inputs);
    for (size_t j = 0; j < units; j += 4) {
        uint32_t sums[4];
        words = model_dot(sums, integers->values, (inputs + 3) / 4, words);
        MODEL_UNROLL for (size_t k = 0; k < 4; k++) {
            if (j + k == units) break;
            const float value = model_mul((float)(int32_t)sums[k], scales[j + k]);
            out[j + k] = adding ? model_mul_add(value, step, out[j + k]) : model_mul(value, step);
        }
    }
}
