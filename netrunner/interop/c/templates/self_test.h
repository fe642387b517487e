/* The self-test's memory. It can share a union with yours. */
typedef struct {
//if ROWS
    model_stream stream;
    $number row[MODEL_COLUMNS];
//else
    model_state state;
//if PER_STEP
    $number outputs[MODEL_TEST_STEPS * MODEL_OUTPUTS];
//else
    $number outputs[MODEL_OUTPUTS];
//end
//if STREAMS
//else
    $number work[$work];
//end
//end
} model_test;

/* Gives 1 if this device computes the recorded output from the recorded input, and otherwise 0. */
static inline int model_self_test(model_test *test) {
//if ROWS
    const $number *const output = test->stream.output;
    model_start(&test->stream$arguments);
    for (size_t t = 0; t < MODEL_TEST_STEPS; t++) {
        for (size_t j = 0; j < MODEL_COLUMNS; j++)
            test->row[j] = model_test_inputs[t * MODEL_COLUMNS + j];
        if (t + 1 == MODEL_TEST_STEPS) test->row[MODEL_COLUMNS - 1] = MODEL_MISSING;
        model_push(&test->stream, test->row);
    }
//if WINDOW
    model_end(&test->stream);
//end
//else
    const size_t last = sizeof test->outputs / sizeof *test->outputs - MODEL_OUTPUTS;
    const $number *const output = test->outputs + last;
    model_reset(&test->state$arguments);
//if STREAMS
    model_run(&test->state, model_test_inputs, MODEL_TEST_STEPS, test->outputs);
//else
    model_run(&test->state, model_test_inputs, MODEL_TEST_STEPS, test->outputs, test->work);
//end
//end
    for (size_t j = 0; j < MODEL_OUTPUTS; j++) {
        const $number error = output[j] - model_test_output[j];
        if (model_bits((float)error) << 1 > model_bits($tolerance) << 1) return 0;
    }
    return 1;
}
