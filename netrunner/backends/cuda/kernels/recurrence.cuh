// A whole time loop in one launch. Weights and states stay in registers, and blocks talk through
// each other's shared memory. `Cell` is the loop's pointwise operation, rendered by recurrence.py.

constexpr int SOURCES = FORWARD ? GATES : BLOCKS;
typedef Pair Products[SOURCES][CELL_WARPS][32];

struct Shared {
  Channel<Left> left;
  Channel<Products> products;  // forward a part for each gate; backward a share from each block
  RowTotals totals;
  Pair prefetched[LOOKAHEAD][STREAMED][CELL_THREADS];
  int starts[MOST_STEPS + 1];
};
static_assert(sizeof(Shared) <= SHARED_BYTES, "tiling.py sets too little room aside");

// Shuffled so that neither the multiplier's lanes nor the cell's meet in a bank.
DEVICE int product_slot(int quad_row, int pair) { return pair * 4 + (quad_row ^ pair / 4 * 2); }

struct Step {
  int row, count;
  bool active;  // whether this thread's stream has that step
};

template <class Cell>
struct Recurrence {
  Shared& shared = *reinterpret_cast<Shared*>(shared_memory());
  Cell& cell;
  Position position;
  Multiplier multiplier;
  const int steps, streams;

  DEVICE Recurrence(Cell& cell, const Words* arranged, int steps, int first_stream, int streams)
      : cell(cell), position(first_stream, shared.totals),
        multiplier(arranged + position.block * LANE_LOADS * THREADS),
        steps(steps), streams(streams) {}

  // `starts` holds each step's first row, and the end of the last.
  DEVICE void run(const int* starts) {
    const bool in_use = position.has_cell && position.stream < streams;
    if (in_use) cell.begin(position);
    for (int at = threadIdx.x; at <= steps; at += THREADS) shared.starts[at] = starts[at];
    Words* padded = reinterpret_cast<Words*>(shared.left.buffers);
    for (int at = threadIdx.x; at < sizeof(shared.left.buffers) / 16; at += THREADS)
      padded[at] = {};
    if (threadIdx.x == 0) shared.left.reset(), shared.products.reset(), shared.totals.reset();
    sync_everyone();
    if (position.has_cell)
      for (int turn = 0; turn < LOOKAHEAD - 1; ++turn) prefetch(turn);
    if constexpr (FORWARD) forward();
    else backward();
    if (in_use) cell.end(position);
    sync_everyone();  // no block may leave while its messages travel
  }

  // Whatever the next step doesn't wait for happens while a message is on its way.
  DEVICE void forward() {
    if (position.has_cell) broadcast_state(0);
    for (int turn = 0; turn < steps; ++turn) {
      const Step now = step(turn);
      if (position.has_cell) fetch(turn);
      shared.left.receive(turn, QUADS * INPUT_TILES * 64 * sizeof(Operand));
      multiply(turn);
      sync_block();
      if (!position.has_cell) continue;
      UNROLL for (int gate = 0; gate < GATES; ++gate) cell.take_product(gate, product(turn, gate));
      cell.compute(position, now);
      if (turn + 1 < steps) broadcast_state(turn + 1);
      if (now.active) cell.save(position, now);
    }
  }

  DEVICE void backward() {
    if (position.has_cell) fetch(0);
    for (int turn = 0; turn < steps; ++turn) {
      const Step now = step(turn);
      if (position.has_cell) {
        cell.compute(position, now);
        UNROLL for (int gate = 0; gate < GATES; ++gate)
          store(left_place(turn, gate), position.without_padding(cell.operand(gate)));
      }
      sync_block();
      multiply(turn);
      if (position.has_cell) {
        if (now.active) cell.save(position, now);
        fetch(turn + 1);
      }
      if (BLOCKS > 1 && !position.has_cell) continue;
      shared.products.receive(turn, sizeof(Products));
      if (!position.has_cell) continue;
      Pair sum = product(turn, 0);
      UNROLL for (int block = 1; block < BLOCKS; ++block) {
        const Pair share = product(turn, block);
        sum = {sum[0] + share[0], sum[1] + share[1]};
      }
      if (now.active) cell.take_product(0, sum);
    }
  }

  DEVICE Step step(int turn) {
    const int at = REVERSE ? steps - 1 - turn : turn;
    const int first = shared.starts[at], count = shared.starts[at + 1] - first;
    return {first + position.stream, count, position.stream < (count < streams ? count : streams)};
  }

  DEVICE void prefetch(int turn) {
    if (turn < steps) {
      const Step later = step(turn);
      if (later.active) cell.prefetch(position, later, shared.prefetched[turn % LOOKAHEAD]);
    }
    close_copy_group();
  }

  DEVICE void fetch(int turn) {
    prefetch(turn + LOOKAHEAD - 1);
    await_copies<LOOKAHEAD - 1>();
    cell.fetch(shared.prefetched[turn % LOOKAHEAD]);
  }

  DEVICE Operand* left_place(int turn, int part) {
    const int tile = part * TILES + position.tile;
    return shared.left[turn].at(position.quad, position.quad_row, tile, position.pair * 2);
  }

  DEVICE void broadcast_state(int turn) {
    const Pair state = position.without_padding(cell.operand(0));
    UNROLL for (int ahead = 1; ahead <= BLOCKS; ++ahead)
      shared.left.send(turn, (position.block + ahead) % BLOCKS,
                       left_place(turn, position.block), state);
  }

  DEVICE void multiply(int turn) {
    multiplier.multiply(shared.left[turn]);
    const int slot = product_slot(threadIdx.x % 4, threadIdx.x % 32 / 4);
    UNROLL for (int warp_tile = 0; warp_tile < WARP_TILES; ++warp_tile) {
      const int tile = position.warp * WARP_TILES + warp_tile, part = tile / TILES;
      const int source = FORWARD ? part : position.block;
      if (OUTPUT_TILES < WARPS * WARP_TILES && tile >= OUTPUT_TILES) break;
      UNROLL for (int quad = 0; quad < QUADS; ++quad) {
        Pair& to = shared.products[turn][source][quad * TILES + tile % TILES][slot];
        if constexpr (FORWARD) to = multiplier.results[warp_tile][quad];
        else shared.products.send(turn, part, to.at, multiplier.results[warp_tile][quad]);
      }
    }
  }

  DEVICE Pair product(int turn, int source) {
    const int slot = product_slot(position.quad_row, position.pair);
    return shared.products[turn][source][position.warp][slot];
  }

  static DEVICE void sync_everyone() {
    if constexpr (BLOCKS > 1) sync_cluster();
    else sync_block();
  }
};
