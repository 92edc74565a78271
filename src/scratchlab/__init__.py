"""Classical classifiers written from scratch, with scikit-learn's API."""

# Lazy, so that the command line and each stage import only what they use.
lazy from scratchlab.datasets.formats.idx import read_idx
lazy from scratchlab.features.binarizer import Binarizer
lazy from scratchlab.features.text.count_vectorizer import CountVectorizer
lazy from scratchlab.features.text.tfidf import TfidfVectorizer
lazy from scratchlab.models.bayes.bernoulli import BernoulliNB
lazy from scratchlab.models.bayes.categorical import CategoricalNB
lazy from scratchlab.models.bayes.complement import ComplementNB
lazy from scratchlab.models.bayes.gaussian import GaussianNB
lazy from scratchlab.models.bayes.multinomial import MultinomialNB
lazy from scratchlab.models.ensemble.adaboost import AdaBoostClassifier
lazy from scratchlab.models.ensemble.gradient_boosting import HistGradientBoostingClassifier
lazy from scratchlab.models.ensemble.random_forest import RandomForestClassifier
lazy from scratchlab.models.linear.logistic import LogisticRegression
lazy from scratchlab.models.neighbors.classifier import KNeighborsClassifier
lazy from scratchlab.models.svm.linear_svc import LinearSVC
lazy from scratchlab.models.svm.svc import SVC
lazy from scratchlab.models.tree.c45 import C45Classifier
lazy from scratchlab.models.tree.cart import DecisionTreeClassifier
lazy from scratchlab.models.tree.drawing.graphviz import export_graphviz
lazy from scratchlab.models.tree.drawing.plot import plot_tree
lazy from scratchlab.models.tree.drawing.text import export_text
lazy from scratchlab.models.tree.id3 import ID3Classifier
lazy from scratchlab.plotting.decision_regions import plot_decision_regions
lazy from scratchlab.plotting.images import plot_class_images, plot_images
lazy from scratchlab.plotting.top_terms import plot_top_terms
lazy from scratchlab.runner.dispatch import run_stage
lazy from scratchlab.study.python_access import load_study

__all__ = [
    "SVC",
    "AdaBoostClassifier",
    "BernoulliNB",
    "Binarizer",
    "C45Classifier",
    "CategoricalNB",
    "ComplementNB",
    "CountVectorizer",
    "DecisionTreeClassifier",
    "GaussianNB",
    "HistGradientBoostingClassifier",
    "ID3Classifier",
    "KNeighborsClassifier",
    "LinearSVC",
    "LogisticRegression",
    "MultinomialNB",
    "RandomForestClassifier",
    "TfidfVectorizer",
    "export_graphviz",
    "export_text",
    "load_study",
    "plot_class_images",
    "plot_decision_regions",
    "plot_images",
    "plot_top_terms",
    "plot_tree",
    "read_idx",
    "run_stage",
]
