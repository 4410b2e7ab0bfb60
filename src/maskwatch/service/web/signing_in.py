"""Trading the token for a browser's cookie."""

from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from maskwatch.service.web.context import Context, Served
from maskwatch.service.web.guard import COOKIE, SIGN_IN
from maskwatch.service.web.keys import SESSION_SECONDS, same
from maskwatch.service.web.rendering import page

router = APIRouter(include_in_schema=False)


def refusal(served: Served, wrong: bool = False) -> Response:
    response = page("sign-in", served, 401, wrong=wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@router.get(SIGN_IN)
async def form(served: Context) -> Response:
    return page("sign-in", served, wrong=False)


@router.post(SIGN_IN)
async def sign_in(request: Request, served: Context) -> Response:
    given = dict(parse_qsl((await request.body()).decode(errors="replace"))).get("token", "")
    if not same(given.strip(), served.keys.token):
        return refusal(served, wrong=True)
    response, secure = RedirectResponse("/", 303), request.scope["scheme"] == "https"
    response.set_cookie(
        COOKIE, served.keys.new_session(), SESSION_SECONDS, secure=secure, httponly=True, samesite="strict"
    )
    return response


@router.post("/sign-out")
async def sign_out() -> Response:
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(COOKIE)
    return response
