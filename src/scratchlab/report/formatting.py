"""Labels, lists and numbers as text."""

from collections.abc import Iterable, Mapping
from string.templatelib import Template
from typing import Any

from scratchlab.plotting.labels import shorten
from scratchlab.report.document import Text
from scratchlab.study.config.registry import get_model_entry, is_custom_model
from scratchlab.study.storage.results import Result
from scratchlab.study.storage.sweep_results import format_params

MISSING = "–"
MAX_MESSAGE_LENGTH = 1000
MIN_SPEEDUP = 1.05  # a smaller ratio of two times counts as equal
PERCENT_METRICS = ("accuracy", "balanced_accuracy")
_METRIC_TITLES = {"macro_f1": "macro-F1", "f1": "F1", "roc_auc": "ROC AUC", "brier": "Brier score"}


def quote_name(name: object) -> str:
    """Return a class label or a column name for use in a sentence."""
    return f"“{shorten(name)}”"


def capitalize(text: str) -> str:
    """Unlike `str.capitalize`, keep the case of the other letters."""
    return text[:1].upper() + text[1:]


def join_texts(texts: Iterable[Text], separator: str = " ") -> Template:
    joined = t""
    for index, text in enumerate(texts):
        joined += t"{separator if index else ''}{text}"
    return joined


def format_list(items: Iterable[Text], max_count: int = 6) -> Template:
    """Return "a, b and c", or "a, b and 7 more" for more than `max_count` items."""
    texts = list(items)
    if len(texts) > max_count:
        texts[max_count - 1 :] = [f"{len(texts) - max_count + 1:,} more"]
    if len(texts) < 2:
        return join_texts(texts)
    return t"{join_texts(texts[:-1], ', ')} and {texts[-1]}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def format_model(model: str) -> str:
    """Return "CART (deep)" for "cart-deep". The title of a `class:` model is its key."""
    variant = "" if is_custom_model(model) else model.partition("-")[2]
    return get_model_entry(model).title + (f" ({variant})" if variant else "")


def describe_result(result: Result) -> str:
    """Return a phrase such as "our CART" or "the scikit-learn twin of CART"."""
    if is_custom_model(result.model):
        owner = "the twin of" if result.is_twin else "your model"
    else:
        owner = "the scikit-learn twin of" if result.is_twin else "our"
    return f"{owner} {format_model(result.model)}"


def format_settings(settings: Mapping[str, Any]) -> str:
    """Return a model's settings in params.yaml, without those of its twin."""
    params = {name: value for name, value in settings.items() if name != "twin"}
    return shorten(format_params(params), MAX_MESSAGE_LENGTH) or "default settings"


def format_metric(metric: str) -> str:
    return _METRIC_TITLES.get(metric, metric.replace("_", " "))


def format_percent(fraction: float) -> str:
    """Return two decimals, and never 100% for a fraction below 1."""
    return "100%" if fraction == 1 else f"{min(fraction, 0.9999):.2%}"


def format_score(score: float | None, metric: str) -> str:
    if score is None:
        return MISSING
    return format_percent(score) if metric in PERCENT_METRICS else f"{score:.4f}"


def format_interval(interval: Iterable[float], metric: str) -> str:
    return " to ".join(format_score(end, metric) for end in interval)


def format_spread(mean: float, deviation: float, metric: str) -> str:
    return f"{format_score(mean, metric)} ± {format_score(deviation, metric)}"


def format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return MISSING
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def format_duration(seconds: float) -> str:
    if not seconds:
        return "none"
    amount, unit = (seconds, "s") if seconds >= 0.1 else (1000 * seconds, "ms")
    return f"{_format_two_digits(amount)} {unit}"


def format_speedup(speedup: float) -> str:
    ratio = max(speedup, 1 / speedup)
    if ratio < MIN_SPEEDUP:
        return "as fast"
    return f"{_format_two_digits(ratio)}× {'faster' if speedup > 1 else 'slower'}"


def _format_two_digits(number: float) -> str:
    return f"{number:,.{0 if number >= 9.95 else 1 if number >= 1 else 2}f}"
