"""Networks with every newer layer and loss resume exactly, and train alike on two ranks."""

from pathlib import Path

import pytest

from tests.support.runs import interrupted, tensors, train, write_other_data
from tests.training.test_mpi import finish, largest_difference, needs_mpi, start

pytestmark = pytest.mark.usefixtures("project")
NET = "[net] batch=7 time_steps=6 optimizer=adamw learning_rate=0.02 max_batches=20 eval_every=5"
CONFIGS = {
    "text": """
        [data] type=text train=text.txt
        [embedding] output=6 name=table
        [conv1d] output=6 size=3 stride=2 causal=1 activation=relu
        [slstm] output=6 [shortcut] from=-2 [layernorm]
        [conv1d] output=5 dilation=2 causal=1 [mingru] output=5
        [lstm] output=9 projection=6
        [connected] tied=table activation=linear [softmax] smoothing=0.1
    """,
    "sequences": """
        [data] type=sequences train=rows.csv id=id target=label,size features=a,b,kind
        [embedding] output=3
        [conv1d] output=6 size=4 stride=2 activation=tanh
        [lstm] output=4 bidirectional=1 [route] layers=-1,-2 [pool] type=attention,max name=pooled
        [connected] output=auto activation=linear [softmax] class_weights=balanced
        [route] layers=pooled [connected] output=auto activation=linear [cost] type=quantile
    """,
}


@pytest.fixture(params=CONFIGS, autouse=True)
def config(request, project):
    write_other_data("sequences")
    header, *rows = Path("rows.csv").read_text().splitlines()
    rows = [f"{row},k{at % 5},{row.split(',')[0][1:]}" for at, row in enumerate(rows)]
    Path("rows.csv").write_text("\n".join([f"{header},kind,size", *rows]))
    Path("model.cfg").write_text("\n".join(f"{NET} {CONFIGS[request.param]}".split()))


def test_stopping_and_resuming_changes_nothing():
    straight = train(out="straight")
    interrupted(7, out="paused")
    assert tensors(train(out="paused", resume=True).final) == tensors(straight.final)


@needs_mpi
def test_two_ranks_match_one():
    alone = train(out="alone")
    finish(start(2))
    assert largest_difference("runs/model/final.weights", alone.final) < 1e-4
