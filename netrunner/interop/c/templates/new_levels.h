/* Where each target lies in a step, row by row; and the values that training makes familiar. */
$tables

/* Keeps step t. Gives 1 if that ends a window whose last value is far from all of training. The
 * window must then be run from its start, since it may be measured from a new level. */
static inline int model_has_moved(model_state *s, size_t t, const $number *inputs) {
    const $number *const low = model_familiar + $target * 2 * $targets, *const high = low + $targets;
    int has_moved = 0;
    if (t >= $steps) return 0;
    for (size_t j = 0; j < MODEL_INPUTS; j++) s->window[t * MODEL_INPUTS + j] = inputs[j];
    if (t + 1 < $steps) return 0;
    for (size_t k = 0; k < $targets; k++) {
        const $number last = inputs[model_places[($stacked - 1) * $targets + k]];
        has_moved |= last < low[k] || last > high[k];
    }
    for (size_t k = 0; has_moved && k < $targets; k++) {
        $number value = 0;
        for (size_t row = 0, at; row < $rows; row++) {
            const size_t place = (size_t)model_places[row % $stacked * $targets + k];
            value = s->window[row / $stacked * MODEL_INPUTS + place];
            for (at = row; at && s->sorted[at - 1] > value; at--) s->sorted[at] = s->sorted[at - 1];
            s->sorted[at] = value;
        }
        $ranked[k] = value;
        $ranked[$targets + k] = s->sorted[($rows - 1) / 2];
        $ranked[2 * $targets + k] = s->sorted[$rows / 2];
        $ranked[3 * $targets + k] = 1;
    }
    return has_moved;
}
