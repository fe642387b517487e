// Runs a grid on one core. Each GPU thread is a fibre that runs until it has to wait, and the
// order of the fibres changes from launch to launch, so a missing barrier gives a wrong result.

#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#include "threads.h"

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <vector>

namespace {

constexpr int STACK_BYTES = 1 << 16, GUARD_BYTES = 256;

struct Copy {
  void* to;
  const void* from;
  int bytes, group;
};

struct Fibre {
  jmp_buf resume;
  Place place;
  int block, closed_groups, exchanges;
  bool done;
  std::vector<Copy> copies;
};

struct Gate {
  int arrived = 0, round = 0;
};

struct Block {
  char* shared;
  Gate all, warps[32];
  unsigned offers[32][2][32][6];
};

std::deque<Fibre> fibres;
Block blocks[16];
Gate cluster_gate;
Fibre* current;
jmp_buf scheduler;
void (*kernel)(const long long*);
const long long* arguments;
const char* failure;
int cluster_size, block_size;
bool progressed;
std::mt19937 shuffler;

void serve() {
  for (;;) {
    give_way();
    kernel(arguments);
    current->done = progressed = true;
  }
}

void add_fibre() {
  current = &fibres.emplace_back();
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {};
  context.uc_stack.ss_sp = malloc(STACK_BYTES);
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, serve, 0);
  if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) void resume(Fibre* fibre) {
  current = fibre;
  place = fibre->place;
  if (!_setjmp(scheduler)) _longjmp(fibre->resume, 1);
}

// Warps run in a random order, each as far as it can, so that some get well ahead of others.
void run_cluster(std::vector<int>& warps) {
  for (bool busy = true; busy && !failure;) {
    std::shuffle(warps.begin(), warps.end(), shuffler);
    bool any_progress = busy = false;
    for (int warp : warps) {
      const int flip = shuffler() % 32;
      do {
        progressed = false;
        for (int lane = 0; lane < 32 && !failure; ++lane) {
          Fibre& fibre = fibres[warp * 32 + (lane ^ flip)];
          if (!fibre.done) resume(&fibre);
          busy |= !fibre.done;
        }
        any_progress |= progressed;
      } while (progressed && !failure);
    }
    if (busy && !any_progress) failure = "deadlock";
  }
}

}  // namespace

Place place;

void give_way() {
  if (!_setjmp(current->resume)) _longjmp(scheduler, 1);
}

void made_progress() { progressed = true; }

void refuse(const char* why) { failure = why; }

void meet(Barrier barrier) {
  Block& block = blocks[current->block];
  Gate* gates[] = {&block.warps[place.thread.x / 32], &block.all, &cluster_gate};
  const int sizes[] = {32, block_size, block_size * cluster_size};
  Gate& gate = *gates[barrier];
  const int round = gate.round;
  progressed = true;
  if (++gate.arrived == sizes[barrier]) gate = {0, round + 1};
  while (gate.round == round) give_way();
}

const unsigned (*gather_warp(const unsigned* words, int count))[6] {
  auto offers = blocks[current->block].offers[place.thread.x / 32][current->exchanges++ % 2];
  memcpy(offers[place.thread.x % 32], words, 4 * count);
  meet(WARP);
  return offers;
}

char* in_block(int block, const void* shared) {
  if (block < 0 || block >= cluster_size) refuse("no such block"), block = 0;
  return blocks[block].shared + (static_cast<const char*>(shared) - place.shared);
}

void queue_copy(void* to, const void* from, int bytes) {
  current->copies.push_back({to, from, bytes, current->closed_groups});
}

void close_copy_group() { ++current->closed_groups; }

void finish_copies(int groups_left) {
  auto& copies = current->copies;
  auto copy = copies.begin();
  for (; copy != copies.end() && copy->group < current->closed_groups - groups_left; ++copy)
    memcpy(copy->to, copy->from, copy->bytes);
  copies.erase(copies.begin(), copy);
}

// Gives what went wrong, or null.
extern "C" const char* launch(void (*entry)(const long long*), const long long* values,
                              unsigned across, unsigned down, int threads, int shared,
                              int cluster) {
  kernel = entry, arguments = values, cluster_size = cluster, block_size = threads;
  if (failure) fibres.clear();  // they stopped midway
  failure = nullptr;
  while (fibres.size() < size_t(threads * cluster)) add_fibre();
  std::vector<int> warps(threads * cluster / 32), clusters(across * down / cluster);
  std::iota(warps.begin(), warps.end(), 0);
  std::iota(clusters.begin(), clusters.end(), 0);
  std::shuffle(clusters.begin(), clusters.end(), shuffler);
  const int room = (shared + GUARD_BYTES + 127) / 128 * 128;
  char* memory = static_cast<char*>(aligned_alloc(128, room * cluster));
  for (int number : clusters) {
    memset(memory, 0xff, room * cluster);  // NaN
    cluster_gate = {};
    for (int at = 0; at < cluster; ++at) {
      Block& block = blocks[at];
      block.shared = memory + at * room;
      block.all = {};
      std::fill_n(block.warps, 32, Gate{});
      const unsigned flat = number * cluster + at;
      for (int thread = 0; thread < threads; ++thread) {
        Fibre& fibre = fibres[at * threads + thread];
        fibre.place = {{unsigned(thread), 0}, {flat % across, flat / across}, {across, down},
                       block.shared};
        fibre.block = at, fibre.closed_groups = fibre.exchanges = 0, fibre.done = false;
        fibre.copies.clear();
      }
    }
    run_cluster(warps);
    for (int at = 0; at < cluster; ++at)
      if (std::count(memory + at * room + shared, memory + (at + 1) * room, '\xff') < room - shared)
        failure = "a store past the end of shared memory";
    if (failure) break;
  }
  free(memory);
  return failure;
}
