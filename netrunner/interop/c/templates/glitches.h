$tables

//if STEP_GUARDS
static inline void model_start_watches(model_state *s, const $number *inputs, size_t steps) {
    const model_guard *const guards = model_step_guards + $target * $step_guards;
    for (size_t k = 0; k < $step_guards; k++)
        model_start_watch(&s->watches[k], &guards[k], inputs, steps);
}

static inline void model_mend_step(model_state *s, $number *inputs) {
    const model_guard *const guards = model_step_guards + $target * $step_guards;
//if LONE_ROWS
    model_start_watches(s, inputs, 0);
//end
    for (size_t row = 0; !s->is_mended && row < guards->count; row++) {
//if OBSERVED
        size_t targets_mended = 0;
        for (size_t k = 0; k < $step_guards; k++)
            if (model_mend(&s->watches[k], &guards[k], inputs, row) && k < $targets)
                targets_mended++;
        if (targets_mended == $targets) inputs[$first_observed + row] = 0;
//else
        for (size_t k = 0; k < $step_guards; k++)
            model_mend(&s->watches[k], &guards[k], inputs, row);
//end
    }
}
//end
//if STATIC_GUARDS

static inline void model_mend_statics($number *statics) {
    for (size_t k = 0; k < sizeof model_static_guards / sizeof *model_static_guards; k++) {
        model_watch watch;
        model_start_watch(&watch, &model_static_guards[k], statics, 1);
        for (size_t row = 0; row < model_static_guards[k].count; row++)
            model_mend(&watch, &model_static_guards[k], statics, row);
    }
}
//end
