static inline int64_t model_whole(double x) {
    const int64_t whole = (int64_t)x;
    return whole - ((double)whole > x);
}

//if DATED
static inline int32_t model_day_of(double time) {
    return (int32_t)model_whole(time / 86400);
}

//end
//if FIXED
/* The rows from one time to a later one. */
static inline double model_rows_between(double earlier, double later) {
    return (later - earlier) / $step;
}

static inline double model_time_after(double time, int32_t rows) {
    return time + (double)rows * $step;
}
//end
//if TIMETABLE
/* The times of a week's rows, in seconds from the start of Monday. 1970 began on a Thursday. */
$slots

static inline int64_t model_slot_of(double time) {
    const int64_t week = model_whole((time - 345600) / 604800);
    int32_t slots = 0;
    while (slots < $slot_count && model_slots[slots] <= time - 345600 - (double)week * 604800)
        slots++;
    return week * $slot_count + slots - 1;
}

/* The rows from one time to a later one. */
static inline double model_rows_between(double earlier, double later) {
    return (double)(model_slot_of(later) - model_slot_of(earlier));
}

static inline double model_time_after(double time, int32_t rows) {
    const int64_t slot = model_slot_of(time) + rows, week = model_whole((double)slot / $slot_count);
    const double later = 345600 + (double)week * 604800 + model_slots[slot - week * $slot_count];
//if WHOLE_DAYS
    return later + (time - model_day_of(time) * 86400.0);
//else
    return later;
//end
}
//end
//if MONTHLY
/* Months and days count from 1970. Here a year starts in March, so that its leap day comes last. */
static inline int32_t model_first_day(int32_t month) {
    const int32_t year = (month + 23638) / 12, within = (month + 23638) % 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * within + 2) / 5 - 719468;
}

static inline int32_t model_month_of(double time) {
    int32_t month = model_day_of(time) / 30 + 1;
    while (model_first_day(month) <= model_day_of(time)) month++;
    while (model_first_day(month) > model_day_of(time)) month--;
    return month;
}

static inline int32_t model_nth_day(int32_t month, int32_t n) {
    const int32_t day = model_first_day(month) + n, end = model_first_day(month + 1);
    return (day < end ? day : end) - 1;
}

/* The rows from one time to a later one. */
static inline double model_rows_between(double earlier, double later) {
    return (double)(model_month_of(later) - model_month_of(earlier)) / $months;
}

static inline double model_time_after(double time, int32_t rows) {
    const int32_t day = model_day_of(time), month = model_month_of(time);
    const int32_t n = day == model_nth_day(month, $day) ? $day : day - model_first_day(month) + 1;
    return time + (model_nth_day(month + rows * $months, n) - day) * 86400.0;
}
//end
//if CALENDAR or FUTURE_CALENDAR

/* Writes the sine and the cosine of each cycle, and gives the place after them. */
static inline $number *model_phases($number *out, double time, const double *rates, size_t cycles) {
    for (size_t k = 0; k < 2 * cycles; k++) {
        const double turns = time * rates[k / 2] + (double)(k % 2) / 4;
        const double angle = (turns - (double)model_whole(turns + 0.5)) * 6.283185307179586;
        double series = 1;
        for (int n = 18; n; n -= 2) series = 1 - series * angle * angle / (n * (n + 1));
        *out++ = ($number)(angle * series);
    }
    return out;
}
//end
//if HOLIDAYS

/* In days from 1970. */
$holidays

/* On a row's day or, if rows are weeks or longer, in the period that it begins. */
static inline $number model_holidays_at(double time) {
    const int32_t first = model_day_of(time), end = $holidays_end;
    int count = 0;
    for (size_t at = 0; at < sizeof model_holidays / sizeof *model_holidays; at++)
        count += first <= model_holidays[at] && model_holidays[at] < end;
    return ($number)count;
}
//end
