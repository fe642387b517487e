"""Test scores of spoken digits and of parts of speech, from `init` and from `tune`.

    python -m benchmarks.words DATASETS [SET ...] [--speakers A,B] [--seeds 1,2,3] [--tune SECONDS]

DATASETS holds the files that docs/quality.md lists. Beside each test score stand the score and the
range that the run itself reported, on what it held back from the training file.
"""

import argparse
import tarfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import netrunner

TREEBANKS = {"hungarian": "ud-hu", "indonesian": "ud-id"}
SETS = ("digits", *TREEBANKS)


def digit_tasks(datasets, speakers, folder):
    """Each speaker is left out in turn. A file is named DIGIT_SPEAKER_INDEX.wav."""
    with tarfile.open(datasets / "audio/fsdd/recordings.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    rows = [
        [path.relative_to(folder).as_posix(), *path.stem.split("_")[:2]]
        for path in sorted(folder.glob("*/*.wav"))
    ]
    for speaker in speakers or sorted({row[2] for row in rows}):
        files = [folder / f"{part}-{speaker}.csv" for part in ("without", "only")]
        for file, is_test in zip(files, (False, True), strict=True):
            lines = [",".join(row) for row in rows if (row[2] == speaker) == is_test]
            file.write_text("\n".join(["path,digit,speaker", *lines, ""]))
        yield speaker, *files, {"audio": "path", "target": "digit", "group": "speaker"}


def tasks(name, given, folder):
    """A title, the training file, the test file, and what `init` is told."""
    if name == "digits":
        return digit_tasks(given.datasets, given.speakers and given.speakers.split(","), folder)
    treebank = given.datasets / "tagging" / TREEBANKS[name]
    return [(name, treebank / "train.conllu.gz", treebank / "test.conllu.gz", {"target": "upos"})]


def trained(config, out, given):
    if given.tune:
        return netrunner.tune(config, budget=given.tune, out=out, threads=given.threads, quiet=True)
    return netrunner.train(config, out=out, threads=given.threads, device="cpu", quiet=True)


def measure(name, given, folder):
    for title, train, test, keys in tasks(name, given, folder):
        for seed in map(int, given.seeds.split(",")):
            started = time.perf_counter()
            config = netrunner.init(train, folder / f"{title}{seed}.cfg", quiet=True, **keys)
            config = replace(config, net=config.net.model_copy(update={"seed": seed}))
            run = trained(config, folder / f"{title}{seed}", given)
            seconds = time.perf_counter() - started
            score = netrunner.load(run.best, threads=given.threads).evaluate(test)["accuracy"]
            ends = " to ".join(f"{end:.2%}" for end in run.report["ranges"].get("accuracy", ()))
            held = f"held back {run.report['accuracy']:.2%} ({ends})"
            print(f"{title:<11} seed {seed}  test {score:.2%}  {held}  {seconds:.0f} s", flush=True)
            yield score


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path)
    parser.add_argument("names", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--speakers", help="those to leave out, if not each of the six")
    parser.add_argument("--seeds", default="1,2,3")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="in place of train")
    given = parser.parse_intermixed_args()
    if unknown := set(given.names) - set(SETS):
        parser.error(f"there is no set {min(unknown)}")
    for name in given.names or SETS:
        with TemporaryDirectory() as folder:
            print(f"{name}: mean {mean(measure(name, given, Path(folder))):.2%}", flush=True)


if __name__ == "__main__":
    main()
