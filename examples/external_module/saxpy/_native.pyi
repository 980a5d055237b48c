from typing import Any

operators: dict[str, Any]
