// Every instruction that plain C++ lacks. The tests swap this file for an emulation.

#define DEVICE __device__ __forceinline__
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, 1)
#define CLUSTER(blocks) __cluster_dims__(blocks, 1, 1)

DEVICE char* shared_memory() {
  extern __shared__ __align__(128) char bytes[];
  return bytes;
}

DEVICE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// The value held by the lane whose number differs from ours in these bits.
DEVICE float shuffle(float value, int bits) { return __shfl_xor_sync(~0u, value, bits); }

DEVICE void sync_block() { __syncthreads(); }

// The rest needs compute capability 8.0.

DEVICE unsigned two_halves(float low, float high) {
  unsigned word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

// Good to 11 bits, where a bfloat16 keeps 8.
DEVICE float rough_tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

// A warp's sums[16, 8] += a[16, 16] @ b[16, 8], laid out as the PTX manual gives for m16n8k16.
DEVICE void tensor_product(float* sums, const unsigned* a, const unsigned* b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

template <int BYTES>
DEVICE void start_copy(void* shared, const void* global) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(shared)),
               "l"(global), "n"(BYTES)
               : "memory");
}

DEVICE void close_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int GROUPS_LEFT>
DEVICE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(GROUPS_LEFT) : "memory");
}

// The rest needs compute capability 9.0.

DEVICE void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Counts the bytes that other blocks have sent, so that no step needs a memory fence.
struct Counter {
  unsigned long long state;

  DEVICE void reset() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::
                     "r"(shared_address(this))
                 : "memory");
  }

  // One thread says how many bytes complete this round.
  DEVICE void expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::
                     "r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  DEVICE void await(int round) {
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(shared_address(this)), "r"(round & 1)
        : "memory");
  }
};

DEVICE unsigned address_in(int block, const void* shared) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared_address(shared)), "r"(block));
  return address;
}

// Store in another block of the cluster, at the place that `shared` has in ours.
DEVICE void send_word(int block, void* shared, Counter* counter, unsigned word) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::
                   "r"(address_in(block, shared)), "r"(word), "r"(address_in(block, counter))
               : "memory");
}

DEVICE void send_floats(int block, void* shared, Counter* counter, float first, float second) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%1, %2}, [%3];"
               ::"r"(address_in(block, shared)), "f"(first), "f"(second),
               "r"(address_in(block, counter))
               : "memory");
}
