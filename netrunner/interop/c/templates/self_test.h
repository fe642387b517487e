/* The self-test's memory. It can share a union with yours. */
typedef struct {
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
} model_test;

/* Gives 1 if this device computes the recorded output from the recorded input, and otherwise 0. */
static inline int model_self_test(model_test *test) {
    const size_t last = sizeof test->outputs / sizeof *test->outputs - MODEL_OUTPUTS;
    model_reset($reset_arguments);
//if STREAMS
    model_run(&test->state, model_test_inputs, MODEL_TEST_STEPS, test->outputs);
//else
    model_run(&test->state, model_test_inputs, MODEL_TEST_STEPS, test->outputs, test->work);
//end
    for (size_t j = 0; j < MODEL_OUTPUTS; j++) {
        const $number error = test->outputs[last + j] - model_test_output[j];
        if (model_bits((float)error) << 1 > model_bits($tolerance) << 1) return 0;
    }
    return 1;
}
