/* Start-up, output and a counter for QEMU's MPS2 boards. cortex.py describes their use. */
#include <stdint.h>

#define STACK_TOP 0x20400000u
#define STACK_WORDS 4096u
#define UNTOUCHED 0xA5A5A5A5u
#define TIMER ((volatile uint32_t *)0x40000000u) /* control, value and reload; it counts down */

void run(void);
void reset(void);
static uint32_t ticks;

static void ask_host(uint32_t request, uint32_t argument) {
    register uint32_t r0 __asm__("r0") = request;
    register uint32_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print_word(uint32_t word) {
    char line[11];
    line[0] = '=', line[9] = '\n', line[10] = 0;
    for (int at = 8; at > 0; at--, word >>= 4) line[at] = "0123456789abcdef"[word & 15];
    ask_host(4, (uint32_t)line);
}

static inline void report(float number) {
    union { float number; uint32_t word; } both = {number};
    print_word(both.word);
}

static inline void start_counting(void) {
    ticks += TIMER[1];
    __asm__ volatile("" ::: "memory");
}

static inline void stop_counting(void) {
    __asm__ volatile("" ::: "memory");
    ticks -= TIMER[1];
}

static void fault(void) { ask_host(0x18, 0x20023); }

void reset(void) {
    volatile uint32_t *const stack = (volatile uint32_t *)STACK_TOP - STACK_WORDS;
    void (*volatile const program)(void) = run; /* not inlined, so it starts after the FPU does */
    uint32_t unused = 0;
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88u |= 0xFu << 20;
#endif
    for (uint32_t at = 0; at < STACK_WORDS - 16; at++) stack[at] = UNTOUCHED;
    TIMER[2] = TIMER[1] = 0xFFFFFFFFu, TIMER[0] = 1;
    program();
    while (stack[unused] == UNTOUCHED) unused++;
    print_word(ticks);
    print_word(4 * (STACK_WORDS - unused));
    ask_host(0x18, 0x20026);
}

__attribute__((section(".vectors"), used)) static void (*const handlers[])(void) = {
    (void (*)(void))STACK_TOP, reset, fault, fault};
