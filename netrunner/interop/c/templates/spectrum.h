/* a and b become a + c and a - c. Each is a complex number: its real part, then its imaginary. */
static inline void model_butterfly(float *a, float *b, float c_real, float c_imaginary) {
    const float real = a[0], imaginary = a[1];
    a[0] = model_add(real, c_real), a[1] = model_add(imaginary, c_imaginary);
    b[0] = model_sub(real, c_real), b[1] = model_sub(imaginary, c_imaginary);
}

/* All stages of a Fourier transform but the first, on `size` floats in bit-reversed order.
 * `turns` are the powers of exp(-2 pi i / size). Each serves two butterflies. */
static inline void model_fourier(float *z, size_t size, const float *turns) {
    for (size_t apart = 2, skip = size / 2; skip > 2; apart *= 2, skip /= 2) {
        for (float *a = z; a < z + size; a += 4 * apart) {
            float *const b = a + apart, *const c = b + apart, *const d = c + apart;
            model_butterfly(a, c, c[0], c[1]);
            model_butterfly(b, d, d[1], -d[0]);
            for (size_t k = 2; k < apart; k += 2) {
                const float cosine = turns[k / 2 * skip], sine = turns[k / 2 * skip + 1];
                model_butterfly(a + k, c + k,
                                model_mul_add(c[k], cosine, -model_mul(c[k + 1], sine)),
                                model_mul_add(c[k], sine, model_mul(c[k + 1], cosine)));
                model_butterfly(b + k, d + k,
                                model_mul_add(d[k], sine, model_mul(d[k + 1], cosine)),
                                model_mul_add(d[k + 1], sine, -model_mul(d[k], cosine)));
            }
        }
    }
}

/* Leaves in z[2 * k] four times the power at frequency k, for each k below size / 2.
 * Pairs of samples are taken for complex numbers, and the two halves are parted afterwards. */
static inline void model_power(float *z, const float *samples, size_t size, const float *taper,
                               const float *turns) {
    for (size_t i = 0, later = size / 2, reversed = 0; later < size; i += 2, later += 2) {
        size_t bit = size / 2;
        z[reversed] = model_mul(samples[i], taper[i]);
        z[reversed + 1] = model_mul(samples[i + 1], taper[i + 1]);
        model_butterfly(z + reversed, z + reversed + 2, model_mul(samples[later], taper[later]),
                        model_mul(samples[later + 1], taper[later + 1]));
        for (; reversed & bit; bit /= 2) reversed ^= bit;
        reversed |= bit;
    }
    model_fourier(z, size, turns);
    for (size_t k = 2; k <= size / 2; k += 2) {
        float *const a = z + k, *const b = z + size - k;
        const float even[2] = {model_add(a[0], b[0]), model_sub(a[1], b[1])};
        const float odd[2] = {model_add(a[1], b[1]), model_sub(b[0], a[0])};
        const float real = model_sub(model_mul(odd[0], turns[k]), model_mul(odd[1], turns[k + 1]));
        const float imaginary = model_mul_add(odd[0], turns[k + 1], model_mul(odd[1], turns[k]));
        const float low[2] = {model_add(even[0], real), model_add(even[1], imaginary)};
        const float high[2] = {model_sub(even[0], real), model_sub(even[1], imaginary)};
        a[0] = model_mul_add(low[0], low[0], model_mul(low[1], low[1]));
        b[0] = model_mul_add(high[0], high[0], model_mul(high[1], high[1]));
    }
}

/* `spans` has the first frequency of each band and the one after its last. */
static inline void model_filter(float *out, size_t bands, const float *z, const uint16_t *spans,
                                const float *weights) {
    for (size_t band = 0; band < bands; band++) {
        float sum = 0.0f;
        for (size_t k = spans[2 * band]; k < spans[2 * band + 1]; k++, weights++)
            sum = model_mul_add(z[2 * k], *weights, sum);
        out[band] = sum;
    }
}
