typedef struct {
    float output[MODEL_OUTPUTS]; /* the latest result */
    uint32_t start, end; /* of the sound that model_listen found, in samples since model_start */
    model_sequence sequence;
    size_t filled; /* samples of the step that is being gathered */
    /* The rest is for model_listen. A level is a frame's variance. */
    int16_t frames[$kept_frames][$frame];
    float levels[$kept_frames], quietest[2], peak, lowest;
    uint32_t heard, judged, length, loud, pause;
    size_t newest, gathered, known;
} model_stream;

static inline void model_start(model_stream *stream) {
    model_begin(&stream->sequence);
    stream->filled = stream->newest = stream->gathered = stream->known = 0;
    stream->heard = stream->judged = stream->length = 0;
    stream->quietest[0] = stream->quietest[1] = 1e30f;
}

//if STREAMS
/* Takes more of a clip whose start and end you know. Gives how many samples it took: all. */
//else
/* Takes more of a clip whose start and end you know. Gives how many samples it had room for. */
//end
static inline size_t model_feed(model_stream *stream, const int16_t *samples, size_t count) {
    for (size_t done = 0; done < count;) {
//if STREAMS
//else
        if (stream->sequence.steps == MODEL_MOST_STEPS) return done;
//end
        float *const inputs = model_next_inputs(&stream->sequence);
        size_t filled = stream->filled;
        while (filled < MODEL_INPUTS && done < count)
            inputs[filled++] = model_mul((float)samples[done++], 1.0f / 32768);
        stream->filled = filled % MODEL_INPUTS;
        if (!stream->filled) model_take_step(&stream->sequence);
    }
    return count;
}

/* Ends the clip. Gives 1 and its result, unless it has no samples. The next ones begin another. */
static inline int model_end(model_stream *stream) {
    const int16_t silence = 0;
    while (stream->filled) model_feed(stream, &silence, 1);
    if (!stream->sequence.steps) return 0;
    model_conclude(&stream->sequence, stream->output);
    model_begin(&stream->sequence);
    return 1;
}

/* Below 1 lies only the dither of 16 bits, which is silence. */
static inline float model_level(const int16_t *frame) {
    int32_t sum = 0;
    int64_t squares = 0;
    for (size_t i = 0; i < $frame; i++) sum += frame[i], squares += (int32_t)frame[i] * frame[i];
    const int64_t scaled = squares * $frame - (int64_t)sum * sum;
    /* In two parts, since converting 64 bits would bring in the routines for doubles. */
    const float high = (float)(uint32_t)(scaled >> 24), low = (float)(uint32_t)(scaled & 0xFFFFFF);
    const float level = high * 16777216.0f + low;
    return level > $frame_squared ? level / $frame_squared : 1.0f;
}

//if STEADY
/* All but silence is sound. */
static inline float model_background(model_stream *stream) {
    return stream->levels[stream->newest] > 1 ? 0.0f : 1.0f;
}
//else
/* The quietest stretch of a few frames, in this block of frames or in the one before. */
static inline float model_background(model_stream *stream) {
    float *const quietest = stream->quietest, mean = 0;
    for (size_t at = 0; at < stream->known; at++) mean += stream->levels[at] / (float)stream->known;
    if (++stream->judged % $background_frames == 0) quietest[1] = quietest[0], quietest[0] = mean;
    if (mean < quietest[0]) quietest[0] = mean;
    return quietest[0] < quietest[1] ? quietest[0] : quietest[1];
}
//end

/* Follows a sound through the newest frame. Gives 1 if it has ended, and was worth a result. */
static inline int model_follow(model_stream *stream) {
    const float level = stream->levels[stream->newest], background = model_background(stream);
    const int is_loud = level > $onset * background;
    if (!stream->length) {
        if (!is_loud) return 0;
        stream->start = stream->heard - (uint32_t)stream->known * $frame;
        stream->filled = 0, stream->loud = 0, stream->peak = 0, stream->lowest = level;
        model_begin(&stream->sequence);
//if STEADY
        stream->start = stream->heard - $frame;
//else
        for (size_t age = stream->known; --age; stream->length++) {
            const size_t earlier = (stream->newest + $kept_frames - age) % $kept_frames;
            model_feed(stream, stream->frames[earlier], $frame);
        }
//end
    }
    model_feed(stream, stream->frames[stream->newest], $frame);
    stream->loud += (uint32_t)is_loud, stream->pause = is_loud ? 0 : stream->pause + 1;
    if (level > stream->peak) stream->peak = level;
    if (stream->loud > 1 && (stream->loud == 2 || level < stream->lowest)) stream->lowest = level;
    const int is_cut = ++stream->length >= $most_frames && stream->pause <= $margin;
    /* The result is for the sound and a margin, but it waits until the pause is long enough. */
    if (stream->pause == $margin || is_cut) {
        model_conclude(&stream->sequence, stream->output);
        stream->end = stream->heard;
    }
    if (stream->pause < $shortest_pause && stream->length < $most_frames) return 0;
    stream->length = 0;
//if STEADY
//else
    if (is_cut && stream->peak < $prominence * stream->lowest) { /* a fan has started, say */
        stream->quietest[0] = stream->quietest[1] = stream->lowest;
        return 0;
    }
//end
    return stream->loud >= $shortest_sound && stream->peak > $prominence * background;
}

/* Looks for sounds that stand out from the background. It takes samples, moving `*samples` on and
 * counting `*count` down, until one has ended. Then it gives 1 and the result, or else 0. */
static inline int model_listen(model_stream *stream, const int16_t **samples, size_t *count) {
    while (*count) {
        int16_t *const frame = stream->frames[stream->newest];
        const size_t room = $frame - stream->gathered, taken = *count < room ? *count : room;
        for (size_t i = 0; i < taken; i++) frame[stream->gathered + i] = (*samples)[i];
        *samples += taken, *count -= taken;
        stream->gathered = (stream->gathered + taken) % $frame;
        if (stream->gathered) break;
        stream->heard += $frame;
        stream->levels[stream->newest] = model_level(frame);
        if (stream->known < $kept_frames) stream->known++;
        const int has_ended = model_follow(stream);
        stream->newest = (stream->newest + 1) % $kept_frames;
        if (has_ended) return 1;
    }
    return 0;
}
