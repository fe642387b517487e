// What threads.cpp offers to emulated kernels.

struct Index {
  unsigned x, y;
};

struct Place {
  Index thread, block, grid;
  char* shared;
};

extern "C" {
extern Place place;  // of the thread now running

enum Barrier { WARP, BLOCK, CLUSTER };
void meet(Barrier barrier);
// Every lane's six words, once the whole warp has offered them.
const unsigned (*gather_warp(const unsigned* words, int count))[6];
char* in_block(int block, const void* shared);
void give_way();
void made_progress();
void refuse(const char* why);
// Copies are put off until they are waited for.
void queue_copy(void* to, const void* from, int bytes);
void close_copy_group();
void finish_copies(int groups_left);
}
