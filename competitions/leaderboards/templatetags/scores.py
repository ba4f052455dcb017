from django import template

from evaluation.protocol import Metric

register = template.Library()


@register.filter
def score(value: float, metric: Metric) -> str:
    return metric.formatted(value).replace("-", "−")


@register.filter
def difference(value: float, metric: Metric) -> str:
    return ("+" if metric.rounded(value) > 0 else "") + score(value, metric)
