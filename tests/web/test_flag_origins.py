from dataclasses import replace

import pytest

from likewise.base.errors import BadInput
from likewise.web.origins import read_origins
from tests.support.api import Api

SHOP, FLAGS = "https://shop.example", "/ofrep/v1/evaluate/flags"


def test_only_listed_origins_may_read_flags_and_they_still_need_a_token(ctx):
    api = Api(replace(ctx, settings=ctx.settings.model_copy(update={"ofrep_origins": ["https://Shop.example:443/"]})))

    def preflight(path, origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        answer = api.client().options(path, headers={"Origin": origin, **asked})
        return answer.status_code, answer.headers.get("access-control-allow-origin")

    assert preflight(FLAGS, SHOP) == preflight(f"{FLAGS}/tax", SHOP) == (200, SHOP)
    assert preflight(FLAGS, "https://other.example") == (400, None)
    assert preflight("/v1/runs", SHOP) == (401, None)

    read = api.person("shop", "app").post(FLAGS, headers={"Origin": SHOP})
    refused = api.client().post(FLAGS, headers={"Origin": SHOP})
    assert (read.status_code, refused.status_code) == (200, 401)
    assert read.headers["access-control-allow-origin"] == refused.headers["access-control-allow-origin"] == SHOP
    assert "ETag" in read.headers["access-control-expose-headers"]


@pytest.mark.parametrize("written", ["*", "shop.example", "https://shop.example/cart", "https://*.example", "null"])
def test_an_entry_that_no_browser_would_send_is_refused(written):
    with pytest.raises(BadInput, match="Entry 2 of LIKEWISE_OFREP_ORIGINS"):
        read_origins([SHOP, written])
