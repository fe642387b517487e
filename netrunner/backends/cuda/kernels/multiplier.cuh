// One step's product for one block, with the weights in registers.

typedef Pack<2> Pair;

// The left operand, in shared memory.
struct alignas(128) Left {
  Operand values[QUADS][SLICES * LANE_INPUTS / 4][4][16];

  // Rows are shuffled so that the lanes of one load meet different banks.
  DEVICE Operand* at(int quad, int row, int tile, int unit) {
    return &values[quad][tile][row ^ tile % 2 ^ quad % 2 * 2][unit];
  }

  DEVICE Words slice(int quad, int row, int slice) {
    const int input = threadIdx.x % 4 * LANE_INPUTS;
    const Operand* first = at(quad, row, slice * LANE_INPUTS / 4 + input / 16, input % 16);
    return *reinterpret_cast<const Words*>(first);
  }
};

struct Multiplier {
  Words weights[WARP_TILES][SLICES][2];
  // Lane n gets row n % 4 of each quad, and outputs n / 4 * 2 and the next of each tile.
  Pair results[WARP_TILES][QUADS];

  DEVICE Multiplier(const Words* arranged) {
    UNROLL for (int part = 0; part < LANE_LOADS; ++part)
      weights[part / 2 / SLICES][part / 2 % SLICES][part % 2] =
          arranged[part * THREADS + threadIdx.x];
  }

  DEVICE void multiply(Left& left) {
    if constexpr (HALF) {
      UNROLL for (int quad = 0; quad < QUADS; quad += 2) on_tensor_cores(left, quad);
    } else {
      UNROLL for (int quad = 0; quad < QUADS; ++quad) in_float32(left, quad);
    }
  }

  // Weights take the instruction's long side, and the rows of two quads, interleaved, the short.
  DEVICE void on_tensor_cores(Left& left, int first_quad) {
    constexpr int CHAINS = WARP_TILES * (QUADS + 1) / 2 < 4 ? 2 : 1;  // to hide the latency
    const int lane = threadIdx.x % 32, quad = first_quad + lane / 4 % 2;
    float sums[CHAINS][WARP_TILES][4] = {};
    UNROLL for (int slice = 0; slice < SLICES; ++slice) {
      const Words inputs = left.slice(quad < QUADS ? quad : first_quad, lane / 8, slice);
      UNROLL for (int part = 0; part < 2; ++part)
        UNROLL for (int tile = 0; tile < WARP_TILES; ++tile)
          tensor_product(sums[part % CHAINS][tile], weights[tile][slice][part].at,
                         &inputs[2 * part]);
    }
    UNROLL for (int tile = 0; tile < WARP_TILES; ++tile)
      UNROLL for (int i = 0; i < 4; ++i)
        if (first_quad + i % 2 < QUADS)
          results[tile][first_quad + i % 2][i / 2] =
              CHAINS == 2 ? sums[0][tile][i] + sums[CHAINS - 1][tile][i] : sums[0][tile][i];
  }

  DEVICE void in_float32(Left& left, int quad) {
    float sums[WARP_TILES][2][4] = {};
    UNROLL for (int slice = 0; slice < SLICES; ++slice)
      UNROLL for (int row = 0; row < 4; ++row) {
        const Words inputs = left.slice(quad, row, slice);
        UNROLL for (int tile = 0; tile < WARP_TILES; ++tile)
          UNROLL for (int word = 0; word < 8; ++word)
            sums[tile][word % 2][row] += __uint_as_float(weights[tile][slice][word / 4][word % 4]) *
                                         __uint_as_float(inputs[word / 2]);
      }
    UNROLL for (int tile = 0; tile < WARP_TILES; ++tile)
      UNROLL for (int i = 0; i < 2; ++i) results[tile][quad][i] = own_row(sums[tile][i]);
  }

  // Four lanes each hold a part of four rows' sums, and each leaves with one row's whole.
  static DEVICE float own_row(const float* rows) {
    const bool odd = threadIdx.x & 1, upper = threadIdx.x & 2;
    const float low = (odd ? rows[1] : rows[0]) + shuffle(odd ? rows[0] : rows[1], 1);
    const float high = (odd ? rows[3] : rows[2]) + shuffle(odd ? rows[2] : rows[3], 1);
    return (upper ? high : low) + shuffle(upper ? low : high, 2);
  }
};
