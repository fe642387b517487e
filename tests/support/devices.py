"""C programs that use a header's front end as firmware does, on this machine or on QEMU."""

import platform
import re

import numpy as np

import netrunner
from tests.support.exports import compile_c, run_c

SELF_TEST = 'int main(void) { static model_test test; printf("%d", model_self_test(&test)); }'
_ON_HOST = """
static double given[1 << 19];
#define INPUT ((const void *)given)
static void report(double number) { fwrite(&number, 8, 1, stdout); }
static void start_counting(void) {}
static void stop_counting(void) {}
%s
int main(void) {
    if (!fread(given, 1, sizeof given, stdin)) return 1;
    run();
}
"""
_RESULT = """
#include "model.h"
static model_stream stream;
static void report_result(void) {
    stop_counting();
    for (size_t j = 0; j < sizeof stream.output / sizeof *stream.output; j++)
        report(stream.output[j]);
    start_counting();
}
"""


def pushing(sequences, statics=None, times=None, plans=None, number="float", ends=False):
    """A program, and its input. It starts afresh for each sequence of [rows, columns]."""
    arguments = "row" + ", time" * (times is not None) + ", plan" * (plans is not None)
    numbers = [len(sequences)]
    for at, rows in enumerate(sequences):
        extras = [np.zeros(len(rows)) if times is None else times[at]]
        extras += [] if plans is None else [plans[at].reshape(len(rows), -1)]
        numbers += [len(rows), *([] if statics is None else statics[at])]
        numbers += np.column_stack([rows, *extras]).ravel().tolist()
    planned = 0 if plans is None else plans[0][0].size
    program = f"""{_RESULT}
static const double *next;
static void take({number} *out, int count) {{ while (count--) *out++ = ({number})*next++; }}
void run(void) {{
    {number} row[MODEL_ALL_COLUMNS], plan[{planned + 1}];
    next = (const double *)INPUT;
    start_counting();
    for (int sequences = (int)*next++; sequences--;) {{
        int rows = (int)*next++;
        take(row, MODEL_ALL_COLUMNS - MODEL_COLUMNS);
        model_start(&stream{", row" * (statics is not None)});
        while (rows--) {{
            take(row, MODEL_COLUMNS);
            const double time = *next++;
            take(plan, {planned});
            if (model_push(&stream, {arguments})) report_result();
            (void)time;
        }}
        {"if (model_end(&stream)) report_result();" * ends}
    }}
    stop_counting();
}}"""
    return program, np.array(numbers, np.float64).tobytes()


def hearing(clips, listens, block=100):
    """The same for clips of int16. If it `listens`, each result follows its start and its end."""
    taking = "model_feed(&stream, at, count); at += count;"
    if listens:
        taking = """while (model_listen(&stream, &at, &count))
            report((float)stream.start), report((float)stream.end), report_result();"""
    program = f"""{_RESULT}
void run(void) {{
    const int32_t *lengths = (const int32_t *)INPUT;
    const int16_t *at = (const int16_t *)(lengths + {len(clips)});
    model_start(&stream);
    start_counting();
    for (int clip = 0; clip < {len(clips)}; clip++) {{
        for (const int16_t *const end = at + lengths[clip]; at < end;) {{
            size_t count = end - at < {block} ? (size_t)(end - at) : {block};
            {taking}
        }}
        {"if (model_end(&stream)) report_result();" * (not listens)}
    }}
    stop_counting();
}}"""
    return program, np.array(list(map(len, clips)), "i4").tobytes() + b"".join(map(bytes, clips))


def on_host(folder, program, given):
    """The numbers that it reports."""
    return np.frombuffer(run_c(folder, _ON_HOST % program, given=given))


def with_random_weights(config):
    model = netrunner.build(config, device="reference")
    random, fresh = np.random.default_rng(1), model.weights().items()
    model.set_weights({name: v + random.normal(0, 0.05, v.shape) for name, v in fresh})
    return model


def readings(table, columns, rows=slice(None)):
    """[rows, columns] as a device has them, with each label as its number."""

    def numbers(column):
        values = np.asarray(table[column.name])[rows]
        if not column.labels:
            return values.astype(float)
        return [column.labels.index(each) if each in column.labels else -1 for each in values]

    return np.array(list(map(numbers, columns)), float).T


def probabilities(model, predicted):
    return np.stack([predicted[f"P({label})"] for label in model.codec.targets[0].labels], 1)


def assert_states_its_needs_and_shows_a_use(folder):
    text = (folder / "model.h").read_text()
    example = "\n".join(re.findall(r"^ \*     (.*)", text[: text.index("\n */")], re.MULTILINE))
    program = f"#define use(result) (void)(result)\n{example}\n"
    (folder / "use.c").write_text(f'#include "model.h"\n{program}')
    compile_c(folder / "use.c", folder / "use.o", "-c", "-O0")
    ram = re.search(r"RAM: ([\d,]+) bytes", text)[1].replace(",", "")
    # Sizes are for a 32-bit chip, and this check needs no library for one.
    check = f'#include "model.h"\ntypedef char fits[sizeof(model_stream) == {ram} ? 1 : -1];\n'
    (folder / "size.c").write_text(check)
    if "x86" in platform.machine():
        flags = ["-m32", "-malign-double", "-ffreestanding", "-fsyntax-only"]
        compile_c(folder / "size.c", folder / "size.o", *flags)
