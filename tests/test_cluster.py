import os
import subprocess
import sys
import threading
import time

import pytest

from nli_helpers import evaluate
from nli_helpers.errors import NLIError

distributed = pytest.importorskip("distributed", reason="the extra `cluster` is not installed")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler on loopback, and two worker processes that have a folder each."""
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as local, distributed.Client(local) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        workers = [
            subprocess.Popen(command, env=os.environ | {"NLI_CACHE": str(tmp_path / name)})
            for name in "ab"
        ]
        try:
            client.wait_for_workers(2, timeout=120)
            yield local, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_predictions_even_if_a_worker_dies(
    tiny, cluster, empty_cache, monkeypatch
):
    local, workers = cluster

    def kill_one_midway():
        deadline = time.monotonic() + 120
        while len(list(empty_cache.rglob("*.npz"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        finished_before.append(len(list(empty_cache.rglob("*.npz"))))
        workers[0].kill()

    finished_before, killer = [], threading.Thread(target=kill_one_midway)
    killer.start()
    remote = evaluate("chan-svm-ensemble", tiny, "cv:8", scheduler=local.scheduler_address)
    killer.join()
    assert 2 <= finished_before[0] < 8
    monkeypatch.setenv("NLI_CACHE", str(empty_cache / "local"))
    expected = evaluate("chan-svm-ensemble", tiny, "cv:8")
    assert remote.predictions.round(5).equals(expected.predictions.round(5))


def test_a_bad_address_is_named(tiny):
    with pytest.raises(NLIError, match="No Dask scheduler answers at nonsense://"):
        evaluate("chan-svm", tiny, scheduler="nonsense://127.0.0.1")
