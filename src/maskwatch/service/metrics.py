"""The service's state, for Prometheus."""

from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from maskwatch.core.errors import StoreError
from maskwatch.core.words import Verdict
from maskwatch.service.site import Site
from maskwatch.store import outbox

_GAUGES = {
    "online": "Whether the camera gives frames",
    "people": "People in view",
    "failing": "People in view who fail the policy",
    "gate_open": "Whether its gate is open",
    "behind_seconds": "The age of the last frame taken in",
    "most_behind_seconds": "The most that age has been in the last 15 s",
}


class Metrics(Collector):
    """Reads the site when it is scraped, and so costs nothing between scrapes."""

    def __init__(self, site: Site) -> None:
        self.site, self.registry = site, CollectorRegistry()
        self.checks = Histogram("maskwatch_check_seconds", "Time to check an uploaded photo", registry=self.registry)
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        site = self.site
        gauges = {
            key: GaugeMetricFamily(f"maskwatch_camera_{key}", text, labels=["camera"]) for key, text in _GAUGES.items()
        }
        frames = CounterMetricFamily("maskwatch_camera_frames", "Frames taken in", labels=["camera"])
        visits = CounterMetricFamily("maskwatch_visits", "Visits that have ended", labels=["camera", "verdict"])
        for name, feed in site.feeds.items():
            status = feed.status()
            for key, gauge in gauges.items():
                if status[key] is not None:
                    gauge.add_metric([name], status[key])
            frames.add_metric([name], feed.frames)
            for verdict in Verdict:
                visits.add_metric([name, verdict], site.visits[name, verdict])
        yield from (*gauges.values(), frames, visits)
        problems = site.problems.current()
        yield GaugeMetricFamily("maskwatch_problems", "Parts that are failing", len(problems))
        yield GaugeMetricFamily(
            "maskwatch_store_up", "Whether the store can be written", site.recorder.part not in problems
        )
        yield GaugeMetricFamily("maskwatch_unstored", "Records that wait for the store", len(site.recorder.waiting))
        yield CounterMetricFamily("maskwatch_lost", "Records dropped because too many waited", site.recorder.lost)
        if site.mqtt:
            yield GaugeMetricFamily(
                "maskwatch_mqtt_up", "Whether the broker is connected", site.mqtt.client.is_connected()
            )
        with suppress(StoreError), site.store.reading() as db:
            yield GaugeMetricFamily("maskwatch_outbox", "Webhooks that wait to be delivered", outbox.waiting(db))
