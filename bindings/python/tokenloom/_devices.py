"""What a model can run on."""

import json
from typing import Any

from ._native import fetch, library, take


def devices() -> list[dict[str, Any]]:
    """The CPU and each GPU, as `tokenloom inspect --devices --json` lists them."""
    return list(json.loads(take(fetch("char *", library.tl_devices_describe)))["devices"])
