// Puts recurrent weights in the order in which the lanes of recurrence.cuh load them.

DEVICE float weight_at(const float* weights, int block, int input, int output) {
  const int any_unit = FORWARD ? input : output, local = FORWARD ? output : input;
  const int gate = local / UNITS, own_unit = block * UNITS + local % UNITS;
  if (any_unit >= WIDTH || own_unit >= WIDTH || gate >= GATES) return 0;
  return weights[any_unit * WEIGHTS_STRIDE + gate * WIDTH + own_unit];
}

KERNEL(THREADS) arrange(Words* arranged, const float* weights) {
  const int block = blockIdx.y, part = blockIdx.x, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int tile = warp * WARP_TILES + part / 2 / SLICES, slice = part / 2 % SLICES;
  Words words;
  UNROLL for (int i = 0; i < 4; ++i) {
    // Words alternate between the lane's two neighbouring outputs.
    const int output = tile * 16 + lane / 4 * 2 + i % 2;
    const int quarter = part % 2 * 2 + i / 2;
    const int input = (slice * 4 + lane % 4) * LANE_INPUTS + quarter * LANE_INPUTS / 4;
    const float first = weight_at(weights, block, input, output);
    if constexpr (HALF) words[i] = two_halves(first, weight_at(weights, block, input + 1, output));
    else words[i] = __float_as_uint(first);
  }
  arranged[(block * LANE_LOADS + part) * THREADS + threadIdx.x] = words;
}
