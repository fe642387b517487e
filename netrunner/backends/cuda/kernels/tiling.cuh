// How a time loop's product is spread over a cluster, from the constants in tiling.py.
//
// A cluster takes QUADS x 4 streams through all steps. Each of its BLOCKS owns TILES x 16 units,
// and keeps the weights of those units' gates in registers. Going forward a block multiplies the
// whole state by them; going backward it multiplies its own gates' gradients by their transpose.

constexpr int UNITS = TILES * 16;
constexpr int THREADS = WARPS * 32;
constexpr int INPUT_TILES = (FORWARD ? BLOCKS : GATES) * TILES;
constexpr int OUTPUT_TILES = (FORWARD ? GATES : BLOCKS) * TILES;
constexpr int WARP_TILES = (OUTPUT_TILES + WARPS - 1) / WARPS;

// A warp takes its inputs in slices: 16 bytes from each of four lanes.
constexpr bool HALF = sizeof(Operand) == 2;
constexpr int LANE_INPUTS = 16 / sizeof(Operand);
constexpr int SLICES = (INPUT_TILES * 4 + LANE_INPUTS - 1) / LANE_INPUTS;

// For each output tile and slice, a lane holds 8 words of weights, which it loads as two of these.
typedef Pack<4, unsigned> Words;
constexpr int LANE_LOADS = WARP_TILES * SLICES * 2;
