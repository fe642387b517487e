// table[ids] += rows. Each table row has one owner, so the order of its sum is fixed.

KERNEL(THREADS) scatter(float* table, const float* ids, const Value* rows, Long count) {
  int* tile = reinterpret_cast<int*>(shared_memory());
  const int column = blockIdx.x * THREADS + threadIdx.x;
  for (Long first = 0; first < count; first += THREADS) {
    const Long mine = first + threadIdx.x;
    const int id = mine < count ? int(ids[mine * IDS_STRIDE]) : -1;
    const bool owned = id >= 0 && id % OWNERS == int(blockIdx.y);
    tile[threadIdx.x] = owned ? id : -1;
    sync_block();
    for (int at = 0; at < THREADS && column < WIDTH; at += 4) {
      const Pack<4, int> four = *reinterpret_cast<Pack<4, int>*>(tile + at);
      if ((four[0] & four[1] & four[2] & four[3]) < 0) continue;
      UNROLL for (int i = 0; i < 4; ++i) {
        if (four[i] < 0) continue;
        const float value = load<1>(rows + (first + at + i) * ROWS_STRIDE + column)[0];
        table[Long(four[i]) * TABLE_STRIDE + column] += value;
      }
    }
    sync_block();
  }
}
