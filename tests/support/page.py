"""Reads the page of an agent on loopback."""

from urllib.error import HTTPError
from urllib.request import Request, urlopen

from prometheus_client.parser import text_string_to_metric_families


def get(url, **options):
    try:
        with urlopen(Request(url, **options), timeout=30) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()


def metrics(url):
    families = text_string_to_metric_families(get(f"{url}metrics")[1])
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
