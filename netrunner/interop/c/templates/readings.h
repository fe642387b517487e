/* A reading that is missing. */
#define MODEL_MISSING model_from_bits(0x7FC00000u)

typedef struct {
    $number fill; /* for a missing reading, until there has been a real one */
//if OUTLIERS
    $number low, high; /* beyond these, a reading may be a glitch */
//end
//if LABELS
    int32_t labels; /* 0 for a number */
    int32_t first_label; /* in model_label_names */
    int32_t is_embedded;
//end
} model_column;

$columns

//if LABELS
$labels

/* The reading that stands for this label of a column, or -1 if training never met it. */
static inline $number model_category(size_t column, const char *label) {
    if (column >= MODEL_ALL_COLUMNS) return -1;
    for (int32_t at = 0; at < model_columns[column].labels; at++) {
        const char *name = model_label_names[model_columns[column].first_label + at];
        const char *given = label;
        while (*name && *name == *given) name++, given++;
        if (*name == *given) return ($number)at;
    }
    return -1;
}

//end
/* What is remembered of a column. */
typedef struct {
    $number value;
//if OUTLIERS
    model_far_run run;
//end
} model_reading;

static inline void model_forget(model_reading *reading, size_t column) {
    reading->value = model_columns[column].fill;
//if OUTLIERS
    reading->run.first = 0, reading->run.rows = reading->run.has_moved = 0;
//end
}

/* Takes a reading, and says whether it was real. If not, a number keeps its last real value. */
static inline int model_read(model_reading *reading, size_t column, $number value) {
    int is_real = model_bits((float)value) << 1 < 0xFF000000u;
//if MARKS
    if ($is_mark) is_real = 0;
//end
//if LABELS
    if (model_columns[column].labels) {
        is_real = is_real && value >= 0 && value < ($number)model_columns[column].labels;
        reading->value = is_real ? ($number)(int32_t)value : -1;
        return is_real;
    }
//end
//if OUTLIERS
    const model_column *const limits = &model_columns[column];
    if (is_real) is_real = !model_is_glitch(&reading->run, value, limits->low, limits->high);
    else reading->run.rows = reading->run.has_moved = 0;
//end
    if (is_real) reading->value = value;
    (void)column;
    return is_real;
}

/* Writes the network's inputs for a column's value, and gives the place after them. */
static inline $number *model_spell($number *out, size_t column, $number value) {
//if LABELS
    if (model_columns[column].is_embedded) {
        value += 1;
    } else if (model_columns[column].labels) {
        const int32_t label = (int32_t)value;
        for (int32_t at = 0; at < model_columns[column].labels; at++)
            *out++ = ($number)(at == label);
        return out;
    }
//else
    (void)column;
//end
    *out = value;
    return out + 1;
}
//if STATIC_COLUMNS

static inline void model_spell_statics($number *out, const $number *statics) {
    for (size_t column = MODEL_COLUMNS; column < MODEL_ALL_COLUMNS; column++) {
        model_reading reading;
        model_forget(&reading, column);
        model_read(&reading, column, statics[column - MODEL_COLUMNS]);
        out = model_spell(out, column, reading.value);
    }
}
//end
