// out = table[ids]

KERNEL(THREADS) gather(float* out, const float* ids, const float* table, Long count) {
  const Long at = (Long(blockIdx.x) * THREADS + threadIdx.x) * PACK;
  const Long row = at / WIDTH, column = at % WIDTH;
  if (row >= count) return;
  const Long id = Long(ids[row * IDS_STRIDE]);
  store(out + row * OUT_STRIDE + column, load<PACK>(table + id * TABLE_STRIDE + column));
}
