/* The network, with what it takes to give it a sequence step by step. */
typedef struct {
    model_state state;
//if STREAMS
    $number inputs[MODEL_INPUTS];
//if PER_STEP
    $number outputs[MODEL_OUTPUTS];
//end
//else
    $number inputs[MODEL_MOST_STEPS * MODEL_INPUTS];
    $number work[$work];
//if PER_STEP
    $number outputs[MODEL_MOST_STEPS * MODEL_OUTPUTS];
//end
//end
//if STATIC
    $number statics[MODEL_STATIC];
//end
    size_t steps;
//if TARGETS
    int target;
//end
} model_sequence;

static inline void model_begin(model_sequence *q) {
    q->steps = 0;
//if STREAMS
    $reset;
//end
}

/* Where the next step's inputs go. */
static inline $number *model_next_inputs(model_sequence *q) {
//if STREAMS
    return q->inputs;
//else
    return q->inputs + q->steps * MODEL_INPUTS;
//end
}

static inline void model_take_step(model_sequence *q) {
//if STREAMS
//if PER_STEP
    model_step(&q->state, q->inputs, q->outputs);
//else
    model_step(&q->state, q->inputs);
//end
//end
    q->steps++;
}

/* The output for the steps so far. More may follow. */
static inline void model_conclude(model_sequence *q, $number *output) {
//if STREAMS
//if PER_STEP
    for (size_t j = 0; j < MODEL_OUTPUTS; j++) output[j] = q->outputs[j];
//else
    model_finish(&q->state, output);
//end
//else
    $reset;
//if PER_STEP
    model_run(&q->state, q->inputs, q->steps, q->outputs, q->work);
    for (size_t j = 0; j < MODEL_OUTPUTS; j++)
        output[j] = q->outputs[(q->steps - 1) * MODEL_OUTPUTS + j];
//else
    model_run(&q->state, q->inputs, q->steps, output, q->work);
//end
//end
}
//if CLASSES

/* The likeliest class, which model_output_name spells. */
static inline size_t model_label(const $number *output) {
    size_t best = 0;
    for (size_t j = 1; j < MODEL_OUTPUTS; j++)
        if (output[j] > output[best]) best = j;
    return best;
}
//end
