"""What a route is handed."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from maskwatch.core.cores import usable_cores
from maskwatch.service.metrics import Metrics
from maskwatch.service.previews import Previews
from maskwatch.service.site import Site
from maskwatch.service.web.keys import Keys

T = TypeVar("T")


class Served:
    """A site, and what serving it over HTTP adds."""

    def __init__(self, site: Site, keys: Keys) -> None:
        self.site, self.keys, self.store, self.zone = site, keys, site.store, site.config.timezone
        self.metrics, self.previews = Metrics(site), Previews()
        self.feeds_by_id = {feed.id: feed for feed in site.feeds.values()}
        self.doors = {keys.door(feed.name): feed for feed in site.feeds.values() if feed.rules.gate}
        self._pool = ThreadPoolExecutor(usable_cores(), "maskwatch-upload")

    async def on_a_core(self, work: Callable[[], T]) -> T:
        """For uploads: more at once than there are cores would only take memory, and time from the cameras."""
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)


async def _served(request: Request) -> Served:
    served: Served = request.app.state.served
    return served


Context = Annotated[Served, Depends(_served)]
