typedef struct {
    $number output[MODEL_OUTPUTS]; /* the latest result */
    model_reading readings[MODEL_COLUMNS];
    model_sequence sequence;
//if WINDOW
    size_t rows;
//end
} model_stream;

static inline void model_restart(model_stream *stream) {
    for (size_t column = 0; column < MODEL_COLUMNS; column++)
        model_forget(&stream->readings[column], column);
    model_begin(&stream->sequence);
//if WINDOW
    stream->rows = 0;
//end
}

/* Forgets all earlier rows. */
static inline void model_start(model_stream *stream$static_parameter) {
//if STATIC_COLUMNS
    model_spell_statics(stream->sequence.statics, statics);
//end
    model_restart(stream);
}

static inline void model_add_row(model_stream *stream) {
    $number *out = model_next_inputs(&stream->sequence);
//if WINDOW
    out += stream->rows++ % MODEL_ROWS_PER_STEP * (MODEL_INPUTS / MODEL_ROWS_PER_STEP);
//end
    for (size_t column = 0; column < MODEL_COLUMNS; column++)
        out = model_spell(out, column, stream->readings[column].value);
//if WINDOW
    if (stream->rows % MODEL_ROWS_PER_STEP) return;
//end
    model_take_step(&stream->sequence);
}

//if WINDOW
/* Ends a window early. Gives 1 and its result, unless it has no rows. More rows start anew. */
static inline int model_end(model_stream *stream) {
    if (!stream->rows) return 0;
    while (stream->rows % MODEL_ROWS_PER_STEP) model_add_row(stream);
    model_conclude(&stream->sequence, stream->output);
    model_restart(stream);
    return 1;
}

//end
/* Takes MODEL_COLUMNS readings. Gives 1 when stream->output holds a new result. */
static inline int model_push(model_stream *stream, const $number *row) {
    for (size_t column = 0; column < MODEL_COLUMNS; column++)
        model_read(&stream->readings[column], column, row[column]);
    model_add_row(stream);
//if WINDOW
    return stream->rows == MODEL_WINDOW && model_end(stream);
//else
    model_conclude(&stream->sequence, stream->output);
    return 1;
//end
}
