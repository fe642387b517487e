$tables

typedef struct {
//if TIME
    double time;
//end
    $number values[MODEL_COLUMNS];
    uint8_t is_real[MODEL_COLUMNS];
} model_row;

typedef struct {
    $number output[MODEL_RESULTS]; /* the latest result */
    model_row rows[MODEL_KEPT_ROWS];
    model_reading readings[MODEL_COLUMNS];
    model_sequence sequence;
    size_t newest, count;
//if UTC_OFFSET
    int32_t utc_offset; /* seconds that the local clock is ahead of the times that you give */
    int32_t last_offset;
//end
} model_stream;

/* Forgets all earlier rows. */
static inline void model_start(model_stream *stream$static_parameter) {
    for (size_t column = 0; column < MODEL_COLUMNS; column++)
        model_forget(&stream->readings[column], column);
//if STATIC_COLUMNS
    model_spell_statics(stream->sequence.statics, statics);
//end
    stream->newest = stream->count = 0;
//if UTC_OFFSET
    stream->utc_offset = stream->last_offset = $utc_offset;
//end
}

/* The row that came so many before the newest. The first stands for any before it. */
static inline const model_row *model_past(const model_stream *stream, size_t age) {
    if (age >= stream->count) age = stream->count - 1;
    return &stream->rows[(stream->newest + MODEL_KEPT_ROWS - age) % MODEL_KEPT_ROWS];
}

/* Without readings, it is a row that the series skipped. */
static inline void model_add_row(model_stream *stream, const $number *readings$time_parameter) {
    stream->newest = (stream->newest + 1) % MODEL_KEPT_ROWS;
    if (stream->count < MODEL_KEPT_ROWS) stream->count++;
    model_row *const row = &stream->rows[stream->newest];
    for (size_t column = 0; column < MODEL_COLUMNS; column++) {
        $number value = readings ? readings[column] : MODEL_MISSING;
//if ZERO_GAPS
        if (!readings && column < $target_columns) value = 0;
//end
        row->is_real[column] = (uint8_t)model_read(&stream->readings[column], column, value);
        row->values[column] = stream->readings[column].value;
    }
//if TIME
    row->time = time;
//end
}

//if TIME
/* Takes MODEL_COLUMNS readings as history, and computes nothing. Gives 0, and takes none, if the
 * time is out of range. */
//else
/* Takes MODEL_COLUMNS readings as history, and computes nothing. Gives 1. */
//end
static inline int model_record(model_stream *stream, const $number *row$time_parameter) {
//if TIME
//if UTC_OFFSET
    time += stream->utc_offset;
//end
    if (!(time >= $earliest && time < $latest)) return 0;
//if FIXED or TIMETABLE or MONTHLY
    if (stream->count) {
        const double last = model_past(stream, 0)->time;
//if IGNORES_THE_CLOCK
        const double change = (double)stream->utc_offset - stream->last_offset;
        const double apart = model_rows_between(last + change, time);
//else
        const double apart = model_rows_between(last, time);
//end
        const int32_t rows =
            apart < 1 ? 1 : apart > $longest_gap ? $longest_gap : (int32_t)(apart + 0.5);
        for (int32_t at = rows > $longest_fill ? rows - $longest_fill : 1; at < rows; at++)
            model_add_row(stream, NULL, model_time_after(last, at));
    }
//end
    model_add_row(stream, row, time);
//if UTC_OFFSET
    stream->last_offset = stream->utc_offset;
//end
//else
    model_add_row(stream, row);
//end
    return 1;
}
//if KNOWN or HOLIDAYS or FUTURE_CALENDAR

/* What is known of the rows being forecast, and of some before them. */
static inline void model_spell_known(model_stream *stream$plan_parameter) {
    $number *out = stream->sequence.statics + $static_inputs;
//if HOLIDAYS or FUTURE_CALENDAR
    const double now = model_past(stream, 0)->time;
//end
//if KNOWN
    model_reading known[MODEL_KNOWN];
    for (size_t k = 0; k < MODEL_KNOWN; k++) {
        const model_reading *const latest = &stream->readings[model_known[k]];
        known[k].value = latest->value;
//if OUTLIERS
        known[k].run.first = latest->run.first, known[k].run.rows = latest->run.rows;
        known[k].run.has_moved = latest->run.has_moved;
//end
    }
//end
//if KNOWN or HOLIDAYS
    for (int32_t ahead = $first_known; ahead <= MODEL_HORIZON; ahead++) {
        const model_row *const row = ahead > 0 ? NULL : model_past(stream, (size_t)-ahead);
//if KNOWN
        for (size_t k = 0; k < MODEL_KNOWN; k++) {
            const size_t column = (size_t)model_known[k];
            if (!row) model_read(&known[k], column, *plan++);
            out = model_spell(out, column, row ? row->values[column] : known[k].value);
        }
//end
//if HOLIDAYS
        *out++ = model_holidays_at(row ? row->time : model_time_after(now, ahead));
//end
    }
//end
//if FUTURE_CALENDAR
    for (int32_t ahead = 1; ahead <= MODEL_HORIZON; ahead += MODEL_ROWS_PER_STEP)
        out = model_phases(out, model_time_after(now, ahead), model_future_rates, $future_cycles);
//end
}
//end

/* Runs the network on the window, which holds these columns, the targets first. */
static inline void model_run_window(model_stream *stream, const int *columns, $number *output) {
    model_begin(&stream->sequence);
    for (size_t end = MODEL_WINDOW; end; end -= MODEL_ROWS_PER_STEP) {
        const size_t newest = end - MODEL_ROWS_PER_STEP;
        $number *out = model_next_inputs(&stream->sequence);
        for (size_t age = end; age-- > newest;) {
            for (size_t k = 0; k < $window_columns; k++) {
                const $number value = model_past(stream, age)->values[columns[k]];
                out = model_spell(out, (size_t)columns[k], value);
            }
        }
//if OBSERVED
        for (size_t age = end; age-- > newest; out++) {
            *out = 0;
            for (size_t k = 0; k < $run_targets; k++)
                if (age < stream->count && model_past(stream, age)->is_real[columns[k]]) *out = 1;
        }
//end
//if CALENDAR
        model_phases(out, model_past(stream, newest)->time, model_rates, $cycles);
//end
        model_take_step(&stream->sequence);
    }
    model_conclude(&stream->sequence, output);
}

/* Takes MODEL_COLUMNS readings. Gives 1 when stream->output holds a new result. */
static inline int model_push($push_parameters) {
    if (!model_record(stream, row$time_argument) || stream->count < MODEL_FEWEST_ROWS) return 0;
//if KNOWN
    model_spell_known(stream, plan);
//else
//if HOLIDAYS or FUTURE_CALENDAR
    model_spell_known(stream);
//end
//end
//if TARGETS
    for (int target = 0; target < MODEL_TARGETS; target++) {
        stream->sequence.target = target;
        model_run_window(stream, model_window_columns + target * $window_columns,
                         stream->output + target * MODEL_OUTPUTS);
    }
//else
    model_run_window(stream, model_window_columns, stream->output);
//end
    return 1;
}
