"""A logged model gives the predictions of `scratchlab predict`, however the rows are sent."""

import json
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
lazy from mlflow import pyfunc
lazy from mlflow.pyfunc.scoring_server import invocations

from scratchlab.datasets.inference_input import read_new_rows
from scratchlab.datasets.options import FileOptions
from scratchlab.errors import InputError
from scratchlab.study.storage.predictor import Predictor

ROWS = "zip,note\n04567,late and cold\n12345,good\n00210,\n"


@pytest.fixture
def load_model(study, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", study.uri)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # MLflow adds the model's copy of the code
    return lambda name: pyfunc.load_model(f"runs:/{study.run_ids.ids[name]}/model")


def send_request(model, body, content_type="application/json"):
    response = invocations(body, content_type, model, model.metadata.get_input_schema())
    return pd.DataFrame(json.loads(response.response)["predictions"])


@pytest.mark.parametrize("name", ["orders/selected", "orders/multinomial_nb/scratch"])
@pytest.mark.parametrize(
    "text", [ROWS, "NOTE,extra,Zip\nlate,1,04567\ngood,2,00210\n", "zip,note\n04567,\n12345,\n"]
)
def test_every_form_of_a_table_gives_the_same_predictions(study, load_model, tmp_path, name, text):
    (tmp_path / "new.csv").write_text(text)
    predictor, model = Predictor.load(study.records[name].directory), load_model(name)
    options, metadata = FileOptions(path=str(tmp_path / "new.csv")), predictor.metadata
    expected = predictor.predict(read_new_rows(options, metadata.columns, metadata.file_layout)[0])
    assert expected["prediction"][:2].tolist() == ["=1+1", "<b>keep</b>"]
    frame = pd.read_csv(StringIO(text))
    records = json.loads(frame.to_json(orient="records"))
    for actual in (
        model.predict(frame),
        model.predict(pd.read_csv(StringIO(text), dtype=str)),
        model.predict(records),
        model.predict(frame.to_dict("list")),
        pd.concat([model.predict(record) for record in records], ignore_index=True),
        send_request(model, text, "text/csv"),
        *(
            send_request(model, json.dumps({key: records}))
            for key in ("dataframe_records", "instances", "inputs")
        ),
    ):
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-12)


def test_images_need_exactly_their_pixels(study, load_model):
    model, pixels = load_model("digits/selected"), load_digits().data[:5]
    expected = Predictor.load(study.records["digits/selected"].directory).predict(pixels)
    for actual in (
        model.predict(pixels),
        model.predict(pixels.reshape(5, 8, 8)),
        send_request(model, json.dumps({"inputs": pixels.tolist()})),
    ):
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False)
    with pytest.raises(InputError, match="64"):
        model.predict(np.column_stack([np.arange(5), pixels]))


def test_a_named_model_holds_its_code_and_gives_a_pipeline(study, load_model):
    (output,) = study.get_run("orders/multinomial_nb/scratch").outputs.model_outputs
    logged_model = study.client.get_logged_model(output.model_id)
    assert (logged_model.name, logged_model.status) == ("orders-multinomial_nb", "READY")
    names = {path.name for path in Path.from_uri(logged_model.artifact_location).rglob("*")}
    assert "serving.py" in names
    assert not names & {"__pycache__", "scores.npz", "result.json"}
    pipeline = pyfunc.load_model(logged_model.model_uri).get_raw_model()
    assert pipeline.predict(pd.read_csv(StringIO(ROWS)))[:2].tolist() == ["=1+1", "<b>keep</b>"]
    assert pipeline[-1].feature_log_prob_.shape[0] == 2
