// What a thread of recurrence.cuh owns, two neighbouring units of one stream, and how it reaches
// memory and the other threads of its cluster. The rendered cell is written in these terms.

constexpr int CELL_WARPS = TILES * QUADS;  // any further warps only multiply
constexpr int CELL_THREADS = CELL_WARPS * 32;
constexpr int ROW_TILES = BLOCKS * TILES;

// Messages between blocks. Rounds alternate between two buffers, which is enough because nobody
// can be two rounds ahead: finishing a round takes a message from everyone.
template <class Buffer>
struct Channel {
  Buffer buffers[2];
  Counter counters[2];

  DEVICE void reset() {
    if constexpr (BLOCKS > 1) counters[0].reset(), counters[1].reset();
  }

  DEVICE Buffer& operator[](int round) { return buffers[round & 1]; }

  DEVICE void send(int round, int block, Half* to, Pair pair) {
    if constexpr (BLOCKS == 1) store(to, pair);
    else send_word(block, to, counters + (round & 1), two_halves(pair[0], pair[1]));
  }

  DEVICE void send(int round, int block, float* to, Pair pair) {
    if constexpr (BLOCKS == 1) store(to, pair);
    else send_floats(block, to, counters + (round & 1), pair[0], pair[1]);
  }

  DEVICE void send(int round, int block, float* to, float value) {
    if constexpr (BLOCKS == 1) *to = value;
    else send_word(block, to, counters + (round & 1), __float_as_uint(value));
  }

  // In a lone block, every thread must call it.
  DEVICE void receive(int round, int bytes) {
    if constexpr (BLOCKS == 1) {
      sync_block();
    } else {
      if (threadIdx.x == 0) counters[round & 1].expect(bytes);
      counters[round & 1].await(round >> 1);
    }
  }
};

typedef Channel<float[MOST_REDUCTIONS][QUADS][ROW_TILES][4]> RowTotals;

struct Position {
  const int warp = threadIdx.x / 32, block = blockIdx.x % BLOCKS;
  const int tile = warp % TILES, quad = warp / TILES;
  const int quad_row = threadIdx.x % 32 / 8, pair = threadIdx.x % 8;
  const int column = block * UNITS + tile * 16 + pair * 2;
  const bool has_cell = CELL_WARPS == WARPS || warp < CELL_WARPS;
  const int stream;
  RowTotals& totals;
  int round = 0;

  DEVICE Position(int first_stream, RowTotals& totals)
      : stream(first_stream + (blockIdx.x / BLOCKS * QUADS + quad) * 4 + quad_row),
        totals(totals) {}

  // Whether the thread's i-th unit exists.
  DEVICE bool has(int i) const { return ROW_TILES * 16 == WIDTH || column + i < WIDTH; }

  DEVICE Pair without_padding(Pair pair) const {
    return {has(0) ? pair[0] : 0, has(1) ? pair[1] : 0};
  }

  template <class T>
  DEVICE Pair get(const T* row) const {
    if constexpr (PAIRED) return has(0) ? load<2>(row + column) : Pair{};
    return {has(0) ? load<1>(row + column)[0] : 0, has(1) ? load<1>(row + column + 1)[0] : 0};
  }

  template <class T>
  DEVICE void put(T* row, Pair pair) const {
    if constexpr (PAIRED) {
      if (has(0)) store(row + column, pair);
    } else {
      UNROLL for (int i = 0; i < 2; ++i) if (has(i)) store(row + column + i, Pack<1>{pair[i]});
    }
  }

  DEVICE void prefetch(Pair& to, const float* row) const {
    if constexpr (PAIRED) {
      if (has(0)) start_copy<8>(&to, row + column);
    } else {
      UNROLL for (int i = 0; i < 2; ++i) if (has(i)) start_copy<4>(&to[i], row + column + i);
    }
  }

  // A sweep of row reductions is a `share` of each, one `meet`, and a `total` of each.
  template <class Reduction>
  DEVICE void share(int index, float value) {
    value = across<Reduction, 1, 8>(value);
    float* to = &totals[round][index][quad][block * TILES + tile][quad_row];
    UNROLL for (int first = 0; first < BLOCKS; first += 8)
      if (first + pair < BLOCKS) totals.send(round, first + pair, to, value);
  }

  DEVICE void meet(int reductions) {
    totals.receive(round++, reductions * sizeof(totals[0][0]));
  }

  template <class Reduction>
  DEVICE float total(int index) {
    float value = Reduction::start();
    UNROLL for (int first = 0; first < ROW_TILES; first += 8)
      if (first + pair < ROW_TILES)
        value = Reduction::of(value, totals[round - 1][index][quad][first + pair][quad_row]);
    return across<Reduction, 1, 8>(value);
  }
};
