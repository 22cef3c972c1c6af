import os
import signal

import pytest

from tests.files import kriged, mapped, same_map, station_table

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_local_values_even_when_a_worker_dies(
    survey, stations, tmp_path, monkeypatch
):
    monkeypatch.setattr("geointerp.jobs.mapper._TILE_SIDE", 36)
    points = station_table(seed=1, count=3)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        remote = {"scheduler": cluster.scheduler_address}
        same_map(
            mapped(stations, tmp_path, cell=6000, **remote), mapped(stations, tmp_path, cell=6000)
        )
        same_map(
            *(kriged(stations, points, tmp_path, **where)["prediction"] for where in (remote, {}))
        )
        alive = list(client.run(os.getpid).values())

        def kill_one(done, total):
            if len(alive) == 2 and done < total / 2:
                os.kill(alive.pop(), signal.SIGKILL)

        same_map(
            mapped(survey, tmp_path, method="pdg", progress=kill_one, **remote),
            mapped(survey, tmp_path, method="pdg"),
        )
        assert len(alive) == 1
