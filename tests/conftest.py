import pytest
import torch

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.fixture(params=DEVICES)
def device(request):
    return torch.device(request.param)


@pytest.fixture
def survey(tmp_path):
    from tests.files import save, survey_table

    return save(survey_table(), tmp_path / "survey.csv")


@pytest.fixture
def stations(tmp_path):
    from tests.files import save, station_table

    return save(station_table(), tmp_path / "stations.parquet")
