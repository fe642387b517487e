/* x within -limit and limit. NaN passes. A branch on floats would stop loops from vectorising. */
MODEL_INLINE float model_clamp(float x, float limit) {
    const uint32_t size = model_bits(x) & 0x7FFFFFFFu, most = model_bits(limit);
    const uint32_t beyond = 0u - (uint32_t)(size - most <= 0x7F800000u - most);
    return model_from_bits(model_bits(x) - ((size - most) & beyond));
}

/* Gives r and sets `power`, such that exp(x) = power * (1 + r), for x from -88 to 88. */
MODEL_INLINE float model_exp_parts(float x, float *power) {
    /* Adding 1.5 * 2^23 leaves the nearest whole number in the low bits. */
    const uint32_t exponent = (model_bits(model_mul_add(x, 1.44269504f, 12582912.0f)) + 127) & 255;
    const float twos = (float)((int32_t)exponent - 127);
    const float r = model_mul_add(twos, 2.12194440e-4f, model_mul_add(twos, -0.693359375f, x));
    float series = model_mul_add(r, 1.0f / 720, 1.0f / 120);
    series = model_mul_add(series, r, 1.0f / 24);
    series = model_mul_add(series, r, 1.0f / 6);
    series = model_mul_add(series, r, 0.5f);
    *power = model_from_bits(exponent << 23);
    return model_mul_add(series, model_mul(r, r), r);
}

MODEL_INLINE float model_exp(float x) {
    float power;
    const float rest = model_exp_parts(model_clamp(x, 88.0f), &power);
    return model_mul_add(power, rest, power);
}

//if INT8
#ifdef MODEL_SOFT_FLOAT
/* tanh(i / 32) in 65,535ths. Straight lines between them are within 0.0001. */
$tanh_table
static float model_tanh(float x) {
    const uint32_t bits = model_bits(x), exponent = bits << 1 >> 24;
    if (exponent < 121 || bits << 1 > 0xFF000000u) return x;
    if (exponent > 129) return bits >> 31 ? -1.0f : 1.0f;
    const uint32_t place = (bits << 8 | 0x80000000u) >> (145 - exponent); /* in 8,192ths */
    const uint16_t *const pair = model_tanh_table + (place >> 8);
    uint32_t value = ((uint32_t)pair[0] << 8) + (uint32_t)(pair[1] - pair[0]) * (place & 255);
    uint32_t top = bits >> 31 << 8 | 125;
    while (!(value >> 23)) value <<= 1, top--;
    return model_from_bits((top << 23) + value);
}
#else
//end
MODEL_INLINE float model_tanh(float x) {
    float power;
    const float rest = model_exp_parts(2.0f * model_clamp(x, 10.0f), &power);
    const float less_one = power * rest + (power - 1.0f); /* which keeps the digits of a small x */
    return less_one / (less_one + 2.0f);
}
//if INT8
#endif
//end

MODEL_INLINE float model_sigmoid(float x) {
//if INT8
#ifdef MODEL_SOFT_FLOAT
    return model_mul_add(model_tanh(model_mul(x, 0.5f)), 0.5f, 0.5f);
#else
//end
    return 1.0f / (1.0f + model_exp(-x));
//if INT8
#endif
//end
}

MODEL_INLINE float model_log(float x) {
    /* x = m * 2^twos with m near 1, and log(m) = 2 atanh(z). */
    const uint32_t bits = model_bits(x), shifted = bits + (0x3F800000u - 0x3F3504F3u);
    const float twos = (float)((int32_t)(shifted >> 23) - 127);
    const float m = model_from_bits((shifted & 0x7FFFFFu) + 0x3F3504F3u);
    const float z = model_add(m, -1.0f) / model_add(m, 1.0f), square = model_mul(z, z);
    float series = model_mul_add(square, 2.0f / 9, 2.0f / 7);
    series = model_mul_add(series, square, 2.0f / 5);
    series = model_mul_add(series, square, 2.0f / 3);
    series = model_mul_add(series, square, 2.0f);
    const uint32_t usual = model_bits(model_mul_add(twos, 0.693147181f, model_mul(series, z)));
    const uint32_t other = bits << 1 == 0 ? 0xFF800000u : bits >> 31 ? 0x7FC00000u : bits;
    const uint32_t is_usual = 0u - (uint32_t)(bits - 1 < 0x7F7FFFFFu);
    return model_from_bits((usual & is_usual) | (other & ~is_usual));
}

static inline float model_sqrt(float x) {
    const uint32_t bits = model_bits(x);
    if (bits - 1 >= 0x7F7FFFFFu) return bits > 0x80000000u ? model_from_bits(0x7FC00000u) : x;
    /* Halving the exponent gives a guess, and each of Newton's steps doubles its digits. */
    float root = model_from_bits((bits >> 1) + 0x1FC00000u);
    for (int step = 0; step < 3; step++) root = 0.5f * (root + x / root);
    return root;
}

static inline float model_floor(float x) {
    if (model_bits(x) << 1 >= model_bits(8388608.0f) << 1) return x;
    const float whole = (float)(int32_t)x;
    return whole > x ? whole - 1.0f : whole;
}
