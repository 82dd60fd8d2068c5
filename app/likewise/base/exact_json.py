"""Re-exports from `json_text`."""

from likewise.base.json_text import ANY_JSON, Digits, Embedded, dump_json, load_exact

__all__ = ["ANY_JSON", "Digits", "Embedded", "dump_exact", "load_exact"]

dump_exact = dump_json
