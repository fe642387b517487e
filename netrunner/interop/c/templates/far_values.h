/* The latest values of a column, if they are all beyond its limits. */
typedef struct {
    $number first;
    int32_t rows, has_moved;
} model_far_run;

/* A run of far values is real from its ${real_run}th row on, unless the sensor is stuck. */
static inline int model_is_glitch(model_far_run *run, $number value, $number low, $number high) {
    if (!(value < low || value > high)) return run->rows = run->has_moved = 0;
    if (!run->rows) run->first = value;
    if (run->rows < $real_run) run->rows++;
    if (value != run->first) run->has_moved = 1;
    return run->rows < $real_run || !run->has_moved;
}

/* A column that may have glitches. Of the inputs it has `count`, which lie `stride` apart. */
typedef struct {
    $number fill, low, high;
    uint32_t first, stride, count;
} model_guard;

typedef struct {
    $number last_real;
    model_far_run run;
} model_watch;

/* A run of far values that opens these steps, and proves real, is taken to have begun before. */
static inline void model_start_watch(model_watch *watch, const model_guard *guard,
                                     const $number *inputs, size_t steps) {
    int is_glitch = 1;
    watch->last_real = watch->run.first = guard->fill;
    watch->run.rows = watch->run.has_moved = 0;
    for (size_t row = 0; row < $real_run && row / guard->count < steps; row++) {
        const size_t place = guard->first + row % guard->count * guard->stride;
        const $number value = inputs[row / guard->count * MODEL_INPUTS + place];
        is_glitch = model_is_glitch(&watch->run, value, guard->low, guard->high);
    }
    if (is_glitch || watch->run.rows < $real_run) watch->run.rows = watch->run.has_moved = 0;
}

/* Gives 1, and puts the last real value in its place, if this row holds a glitch. */
static inline int model_mend(model_watch *watch, const model_guard *guard, $number *inputs,
                             size_t row) {
    $number *const value = inputs + guard->first + row * guard->stride;
    const int is_glitch = model_is_glitch(&watch->run, *value, guard->low, guard->high);
    if (is_glitch) *value = watch->last_real;
    watch->last_real = *value;
    return is_glitch;
}
