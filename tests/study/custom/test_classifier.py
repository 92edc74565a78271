"""What the adapter accepts from a user's class, how it reports a fault, and what it stores."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from scratchlab.errors import InputError
from scratchlab.study.custom.classifier import CustomClassifier
from scratchlab.study.custom.pickling import load_estimator
from scratchlab.study.storage.model_file import read_model_file, write_model_file
from scratchlab.study.storage.scores import compute_class_scores, has_probabilities

X, Y = load_iris(return_X_y=True)
HEADER = "import numpy as np\nfrom homework import Centroid\nclass Model(Centroid):\n"  # 3 lines


def fit_source(source, **params):
    Path("variant.py").write_text(source)
    return CustomClassifier("variant:Model", params).fit(X, Y)


def save_and_load(model):
    write_model_file(Path("model.zip"), {"estimator": model}, {})
    return read_model_file(Path("model.zip"), [model.location])["estimator"]


def test_a_plain_class_gets_dense_copies_and_its_columns_are_sorted():
    rows, labels = X.copy(), np.array([1, 3, 4])[Y]
    model = CustomClassifier("homework:Centroid", {}).fit(rows, labels)
    assert (rows == X).all()
    scores = compute_class_scores(model, sparse.csr_array(X), 5)
    assert (scores.argmax(axis=1) == model.predict(X)).all()
    assert model.score(X, labels) > 0.9
    assert not has_probabilities(model)


def test_a_class_with_only_predict_or_only_log_probabilities_is_scored():
    source = "import numpy as np\nclass Model:\n def fit(self, X, y): pass\n"
    model = fit_source(source + " def predict(self, X): return X[:, 2] > 2.5\n")
    assert not has_probabilities(model)
    assert (compute_class_scores(model, X, 3) == np.eye(3)[np.minimum(Y, 1)]).all()

    method = " def predict_log_proba(self, X): return np.log([[0.2, 0.7, 0.1]] * len(X))\n"
    model = fit_source(source + method)
    assert has_probabilities(model)
    assert np.allclose(np.exp(compute_class_scores(model, X, 3)), [0.2, 0.7, 0.1])
    assert set(model.predict(X)) == {1}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nclass Model(:\n", "variant.py:2: .*SyntaxError"),
        ("\n\nimport absent_package\n", "variant.py:3: .*No module named 'absent_package'"),
        ("import sys\nsys.exit(3)\n", "variant.py:2: .*SystemExit"),
        ("class Other: pass\n", "params.yaml:2: .*has no attribute 'Model'"),
        ("\ndef Model(): pass\n", "variant.py:2: .*is not a class"),
        ("\nclass Model:\n def fit(self, X, y): pass\n", r"variant.py:2: .*no method predict"),
        (HEADER + " def __init__(self, k): pass\n", "variant.py:3: .*required .* 'k'"),
        (HEADER + " def fit(self, X): pass\n", "variant.py:4: .*fit raised TypeError"),
        (HEADER + " def fit(self, X, y):\n  np.stack([])\n", "variant.py:5: .*ValueError"),
        (
            HEADER + " def fit(self, X, y): self.classes_, self.centroids_ = y, np.eye(3)\n",
            "geometry/distances.py:4: .*could not be broadcast",
        ),
        (HEADER + " def predict(self, X): return X\n", r"variant.py:4: .*\(150, 4\).*\(150,\)"),
        (HEADER + " def predict(self, X): pass\n", "variant.py:4: .*returned None"),
        (HEADER + " def predict(self, X): return X[:, 0]\n", "variant.py:4: .*5.1, which is not"),
        (HEADER + " def predict_proba(self, X): return X[:, :3]\n", "variant.py:4: .*sum to 1"),
        (HEADER + " def predict_proba(self, X): return X[:, :3] * np.nan\n", "py:4: .*NaN"),
        (
            HEADER + " def decision_function(self, X): return -super().decision_function(X)\n"
            " def predict(self, X): return self.classes_[self.decision_function(X).argmin(1)]\n",
            "variant.py:4: .*the highest for the class that predict gives",
        ),
        (
            HEADER + " def predict_proba(self, X): return np.eye(3)[self.predict(X)]\n",
            "variant.py:4: .*the highest for the class that predict gives",
        ),
        (HEADER + " def __init__(self): self.shrink, self.f = 0, lambda: 0\n", "py:3: .*saved"),
    ],
)
def test_a_fault_is_reported_at_the_line_of_the_user(source, message):
    Path("params.yaml").write_text('# variant:Model\nmine: {class: "variant:Model"}\n')
    with pytest.raises(InputError, match=message):
        model = fit_source(source)
        model.predict(X)
        compute_class_scores(model, X[:2], 3)
        model.export_state()


def test_scores_of_three_pairs_are_not_read_as_scores_of_three_classes():
    expected = SVC().fit(X, Y).decision_function(X)
    params = {"decision_function_shape": "ovo"}
    for model in (SVC(**params), CustomClassifier("sklearn.svm:SVC", params)):
        assert np.allclose(compute_class_scores(model.fit(X, Y), X, 3), expected)


@pytest.mark.parametrize(
    ("location", "params"),
    [
        ("sklearn.ensemble:RandomForestClassifier", {"n_estimators": 2}),
        ("sklearn.ensemble:HistGradientBoostingClassifier", {"max_iter": 2}),
        ("sklearn.neighbors:KNeighborsClassifier", {}),
        ("sklearn.neural_network:MLPClassifier", {"max_iter": 2, "tol": 1, "solver": "adam"}),
        ("sklearn.linear_model:SGDClassifier", {}),
        ("scratchlab:GaussianNB", {}),
        ("lightgbm:LGBMClassifier", {"n_estimators": 2, "verbose": -1}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_an_installed_class_is_saved_and_loaded(location, params):
    pytest.importorskip(location.partition(":")[0])
    model = CustomClassifier(location, params).fit(sparse.csr_array(X), Y)
    actual = compute_class_scores(save_and_load(model), sparse.csr_array(X), 3)
    assert (actual == compute_class_scores(model, sparse.csr_array(X), 3)).all()


def test_usual_attributes_are_saved_and_loaded():
    source = """\
from collections import Counter, defaultdict, namedtuple
import numpy as np, pandas as pd
from sklearn.preprocessing import StandardScaler
from homework import Centroid
Node = namedtuple("Node", "left right")
class Model(Centroid):
    def __init__(self):
        self.shrink, self.node, self.link = 0, Node({1}, np.float32(2)), np.log
        self.counts = defaultdict(Counter, a=Counter("aab"))
        self.generators = np.random.default_rng(0), np.random.RandomState(0)
        self.table = pd.DataFrame({"text": ["a"], "number": [1.5]}).set_index("text", drop=False)
        self.scaler = StandardScaler().fit([[0], [2]])
"""
    estimator = save_and_load(fit_source(source)).estimator_
    assert estimator.node.right == 2 and estimator.counts["a"]["a"] == 2
    assert estimator.table.loc["a", "number"] == 1.5 and estimator.scaler.mean_ == 1


def test_a_model_file_runs_no_code_that_is_not_named():
    Path("other.py").write_text("open('ran', 'w')\nclass Model: pass\n")
    model = fit_source("from subprocess import Popen\nimport os, threadpoolctl\n" + HEADER + " ...")
    save_and_load(model)
    with pytest.raises(InputError, match=r"'variant:Model', which params\.yaml does not"):
        read_model_file(Path("model.zip"), ["homework:Centroid"])

    def encode_call(module_name, name, *arguments):
        reference = b"\x80\x04c" + f"{module_name}\n{name}\n".encode()
        return reference + pickle.dumps(arguments, protocol=2)[2:-1] + b"R."

    for reference in [
        ("other", "Model"),
        ("subprocess", "Popen", ["touch", "ran"]),
        ("variant", "Popen", ["touch", "ran"]),
        ("variant", "os.mkdir", "ran"),
        ("builtins", "open", "ran", "w"),
        ("numpy", "memmap", "ran", "uint8", "w+", 0, 1),
        ("scratchlab.runtime.files", "write_text_atomically", "ran", ""),
        ("threadpoolctl", "threadpool_info"),
    ]:
        with pytest.raises(InputError, match="is no part of variant:Model"):
            load_estimator(encode_call(*reference), "variant:Model")
    with pytest.raises(TypeError):  # a class of an imported package is allocated, never called
        load_estimator(encode_call("threadpoolctl", "threadpool_limits", 1), "variant:Model")
    assert not Path("ran").exists()
