// Copies up to four arrays out of pinned host memory, in less time than one copy command takes.

KERNEL(THREADS) deliver(unsigned* to0, const unsigned* from0, Long words0,
                        unsigned* to1, const unsigned* from1, Long words1,
                        unsigned* to2, const unsigned* from2, Long words2,
                        unsigned* to3, const unsigned* from3, Long words3) {
  const int transfer = blockIdx.y;
  const Long at = blockIdx.x * THREADS + threadIdx.x;
  if (transfer == 0 && at < words0) to0[at] = from0[at];
  if (transfer == 1 && at < words1) to1[at] = from1[at];
  if (transfer == 2 && at < words2) to2[at] = from2[at];
  if (transfer == 3 && at < words3) to3[at] = from3[at];
}
