"""The models that a study can run. A new classifier is one module and one entry here."""

from scratchlab.study.config.model_entry import FeatureKind, ModelEntry

NO_TEXT = frozenset({"numeric", "categorical"})
NO_NUMBERS = frozenset({"categorical", "text"})
SMOOTHING_GRID = {"alpha": [0.01, 0.1, 0.3, 1.0, 3.0]}
# Boosting grows a tree per class, and each of a forest's leaves stores a weight per class.
MAX_ENSEMBLE_CLASS_COUNT = 50
MAX_TWIN_TREE_CELL_COUNT = 4_000_000

MODEL_REGISTRY = {
    "knn": ModelEntry(
        "k-nearest neighbours",
        "scratchlab.models.neighbors.classifier:KNeighborsClassifier",
        "sklearn.neighbors:KNeighborsClassifier",
        FeatureKind.STANDARDIZED,
        views=("neighbors", "boundary"),
        max_row_count=100_000,
        default_grid={"n_neighbors": [1, 3, 5, 11, 25, 51]},
        row_count_parameter="n_neighbors",
    ),
    "cart": ModelEntry(
        "CART",
        "scratchlab.models.tree.cart:DecisionTreeClassifier",
        "sklearn.tree:DecisionTreeClassifier",
        FeatureKind.COLUMNS,
        views=("tree", "boundary"),
        max_twin_cell_count=MAX_TWIN_TREE_CELL_COUNT,
        default_grid={"min_samples_leaf": [1, 5, 20, 80]},
        row_count_parameter="min_samples_leaf",
        twin_features=FeatureKind.NUMBERS,
    ),
    "id3": ModelEntry(
        "ID3",
        "scratchlab.models.tree.id3:ID3Classifier",
        "sklearn.tree:DecisionTreeClassifier",
        FeatureKind.CATEGORIES,
        views=("tree",),
        column_kinds=frozenset({"categorical"}),
        twin_features=FeatureKind.CODES,
        twin_params={"criterion": "entropy"},
        twin_is_approximate=True,
    ),
    "c45": ModelEntry(
        "C4.5",
        "scratchlab.models.tree.c45:C45Classifier",
        "sklearn.tree:DecisionTreeClassifier",
        FeatureKind.COLUMNS,
        views=("tree",),
        column_kinds=NO_TEXT,
        max_twin_cell_count=MAX_TWIN_TREE_CELL_COUNT,
        twin_features=FeatureKind.NUMBERS,
        twin_params={"criterion": "entropy"},
        twin_is_approximate=True,
    ),
    "gaussian_nb": ModelEntry(
        "Gaussian naive Bayes",
        "scratchlab.models.bayes.gaussian:GaussianNB",
        "sklearn.naive_bayes:GaussianNB",
        # `var_smoothing` is relative to the largest variance, so one wide column erases the rest.
        FeatureKind.STANDARDIZED,
        views=("boundary",),
        column_kinds=NO_TEXT,
        # A category that a class never has would otherwise give it a variance of zero.
        one_hot_params={"var_smoothing": 0.1},
        default_grid={"var_smoothing": [1e-9, 0.001, 0.01, 0.1, 1.0]},
        twin_pixel_dtype="float64",
    ),
    "multinomial_nb": ModelEntry(
        "Multinomial naive Bayes",
        "scratchlab.models.bayes.multinomial:MultinomialNB",
        "sklearn.naive_bayes:MultinomialNB",
        FeatureKind.NUMBERS,
        views=("weights",),
        column_kinds=NO_NUMBERS,
        default_grid=SMOOTHING_GRID,
    ),
    "bernoulli_nb": ModelEntry(
        "Bernoulli naive Bayes",
        "scratchlab.models.bayes.bernoulli:BernoulliNB",
        "sklearn.naive_bayes:BernoulliNB",
        FeatureKind.NUMBERS,
        views=("weights",),
        column_kinds=NO_NUMBERS,
        default_grid=SMOOTHING_GRID,
    ),
    "complement_nb": ModelEntry(
        "Complement naive Bayes",
        "scratchlab.models.bayes.complement:ComplementNB",
        "sklearn.naive_bayes:ComplementNB",
        FeatureKind.NUMBERS,
        views=("weights",),
        column_kinds=frozenset({"text"}),
        default_grid=SMOOTHING_GRID,
    ),
    "categorical_nb": ModelEntry(
        "Categorical naive Bayes",
        "scratchlab.models.bayes.categorical:CategoricalNB",
        "sklearn.naive_bayes:CategoricalNB",
        FeatureKind.CATEGORIES,
        column_kinds=NO_TEXT,
        default_grid=SMOOTHING_GRID,
        twin_features=FeatureKind.CODES,
        twin_pixel_dtype="int32",
    ),
    "logistic": ModelEntry(
        "Logistic regression",
        "scratchlab.models.linear.logistic:LogisticRegression",
        "sklearn.linear_model:LogisticRegression",
        FeatureKind.SCALED,
        views=("weights", "boundary"),
        default_grid={"alpha": [100.0, 10.0, 1.0, 0.1, 0.01]},
        twin_equivalents=[("penalty", None, {"C": float("inf")}), ("penalty", "l2", {})],
    ),
    "svm": ModelEntry(
        "Linear SVM",
        "scratchlab.models.svm.linear_svc:LinearSVC",
        "sklearn.svm:LinearSVC",
        FeatureKind.SCALED,
        views=("weights", "boundary"),
        max_twin_cell_count=10_000_000,
        default_grid={"C": [0.001, 0.01, 0.1, 1.0, 10.0]},
        twin_pixel_dtype="float64",
    ),
    "kernel_svm": ModelEntry(
        "Kernel SVM",
        "scratchlab.models.svm.svc:SVC",
        "sklearn.svm:SVC",
        FeatureKind.SCALED,
        views=("support_vectors", "boundary"),
        column_kinds=NO_TEXT,
        max_row_count=20_000,
        max_twin_cell_count=150_000,
        default_grid={"C": [1.0, 10.0]},
        twin_pixel_dtype="float64",
    ),
    "random_forest": ModelEntry(
        "Random forest",
        "scratchlab.models.ensemble.random_forest:RandomForestClassifier",
        "sklearn.ensemble:RandomForestClassifier",
        FeatureKind.COLUMNS,
        views=("importances", "boundary"),
        column_kinds=NO_TEXT,
        max_row_count=100_000,
        max_class_count=MAX_ENSEMBLE_CLASS_COUNT,
        max_twin_cell_count=1_000_000,
        default_grid={"min_samples_leaf": [3, 10]},
        row_count_parameter="min_samples_leaf",
        twin_features=FeatureKind.NUMBERS,
    ),
    "adaboost": ModelEntry(
        "AdaBoost",
        "scratchlab.models.ensemble.adaboost:AdaBoostClassifier",
        "sklearn.ensemble:AdaBoostClassifier",
        FeatureKind.NUMBERS,
        views=("staged_scores", "boundary"),
        column_kinds=NO_TEXT,
        max_row_count=100_000,
        max_class_count=MAX_ENSEMBLE_CLASS_COUNT,
        max_twin_cell_count=1_000_000,
        default_grid={"n_estimators": [50, 150]},
    ),
    "gradient_boosting": ModelEntry(
        "Gradient boosting",
        "scratchlab.models.ensemble.gradient_boosting:HistGradientBoostingClassifier",
        "sklearn.ensemble:HistGradientBoostingClassifier",
        FeatureKind.COLUMNS,
        views=("staged_loss", "boundary"),
        column_kinds=NO_TEXT,
        max_class_count=MAX_ENSEMBLE_CLASS_COUNT,
        max_twin_cell_count=5_000_000,
        default_grid={"max_leaf_nodes": [6, 31], "max_iter": [30, 100]},
        twin_fits_each_class=True,
        twin_features=FeatureKind.TYPED_COLUMNS,
        twin_pixel_dtype="float64",
    ),
}


def get_registry_key(model: str) -> str:
    """Return "cart" for "cart-deep". A suffix lets a dataset run one model twice."""
    return model.partition("-")[0]


def is_custom_model(model: str) -> bool:
    """Return whether `model` is the key of a user's class. params.yaml has no other unknown key."""
    return get_registry_key(model) not in MODEL_REGISTRY


def get_model_entry(model: str) -> ModelEntry:
    if is_custom_model(model):  # its settings name the classes
        return ModelEntry(model, estimator="", twin="", features=FeatureKind.SCALED)
    return MODEL_REGISTRY[get_registry_key(model)]
