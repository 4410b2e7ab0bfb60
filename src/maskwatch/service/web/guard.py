"""What every request passes first: who may ask, how much, and how many at once."""

import asyncio
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maskwatch.service.web.keys import Keys, same

COOKIE, SIGN_IN = "maskwatch", "/sign-in"
MOST_BYTES, MOST_FORM_BYTES, MOST_HELD_BYTES = 50_000_000, 4096, 200_000_000
MOST_UPLOADS, MOST_REQUESTS = 32, 128
SILENT_SECONDS = 20
POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_HEADERS = Headers(
    {
        "Content-Security-Policy": f"{POLICY}; base-uri 'none'; form-action 'self'",
        "Cache-Control": "no-store",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
).raw
_LATER = {"Retry-After": "1"}


def error_response(error: HTTPException) -> Response:
    return JSONResponse({"type": "error", "error": error.detail}, error.status_code, error.headers)


def _from_own_page(headers: Headers) -> bool:
    """A cookie's SameSite lets other ports and subdomains through, so a change must also come from this origin."""
    if site := headers.get("sec-fetch-site"):  # sent only to HTTPS and localhost
        return site == "same-origin"
    return headers.get("origin", "").partition("://")[2] == headers.get("host")


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"larger than the limit of {limit / 1e6:g} MB")


class Guard:
    """Refuses by default, so a route that is added later is closed too. It runs on one thread and needs no lock."""

    def __init__(self, app: ASGIApp, keys: Keys, doors: set[str], sign_in_page: Callable[[], Response]) -> None:
        self.app, self.keys, self.doors, self.sign_in_page = app, keys, doors, sign_in_page
        self.requests = self.uploads = self.held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request, path = HTTPConnection(scope), scope["path"]
        is_open = path in ("/healthz", SIGN_IN) or self._is_door(path)
        try:
            if is_open:  # these answer at once, and must while the rest is overloaded
                return await self._pass(scope, receive, send_safely, MOST_FORM_BYTES)
            self._authorise(request)
            await self._admit(scope, receive, send_safely)
        except HTTPException as error:
            wants_page = error.status_code == 401 and "text/html" in request.headers.get("accept", "")
            response = self.sign_in_page() if wants_page else error_response(error)
            await response(scope, receive, send_safely)

    def _is_door(self, path: str) -> bool:
        parts = path.split("/")
        return parts[1:2] == ["door"] and len(parts) > 2 and any(same(parts[2], key) for key in self.doors)

    def _authorise(self, request: HTTPConnection) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and same(token.strip(), self.keys.token):
            return
        if not self.keys.is_session(request.cookies.get(COOKIE, "")):
            raise HTTPException(401, "send the header Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})
        if request.scope["method"] not in ("GET", "HEAD") and not _from_own_page(request.headers):
            raise HTTPException(403, "the request came from another site")

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        upload = scope["method"] == "POST"
        if upload and self.uploads >= MOST_UPLOADS:
            raise HTTPException(429, "too many uploads at once", _LATER)
        if self.requests >= MOST_REQUESTS:
            raise HTTPException(503, "too many requests at once", _LATER)
        self.requests, self.uploads = self.requests + 1, self.uploads + upload
        try:
            await self._pass(scope, receive, send, MOST_BYTES)
        finally:
            self.requests, self.uploads = self.requests - 1, self.uploads - upload

    async def _pass(self, scope: Scope, receive: Receive, send: Send, limit: int) -> None:
        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            raise _too_large(limit)
        size, more = 0, scope["method"] == "POST"

        async def receive_within_limits() -> Message:
            nonlocal size, more
            try:
                async with asyncio.timeout(SILENT_SECONDS if more else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload has stalled", {"Connection": "close"}) from None
            part, more = len(message.get("body", b"")), message.get("more_body", False)
            size, self.held_bytes = size + part, self.held_bytes + part
            if size > limit:
                raise _too_large(limit)
            if size > MOST_FORM_BYTES and self.held_bytes > MOST_HELD_BYTES:
                raise HTTPException(503, "too many large uploads at once", _LATER)
            return message

        try:
            await self.app(scope, receive_within_limits, send)
        finally:
            self.held_bytes -= size
