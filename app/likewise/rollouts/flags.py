"""The built-in flag: which code a user gets."""

import hashlib
from typing import Literal

from likewise.base.values import Value

Variant = Literal["old", "new", "shadow"]


class Flag(Value):
    key: str
    rollout: str
    percent: int
    shadow: bool

    @property
    def splits(self) -> bool:
        return 0 < self.percent < 100

    def variant_for(self, user: str) -> Variant:
        """A user's place depends on the key alone, so whoever has the new code keeps it as the percentage grows."""
        if self.shadow:
            return "shadow"
        hashed = hashlib.sha256(f"{self.key}\n{user}".encode(errors="surrogatepass")).digest()
        if int.from_bytes(hashed[:8]) % 100 < self.percent:
            return "new"
        return "old"
