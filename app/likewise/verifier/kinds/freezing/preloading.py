"""Have a command, and all that it starts, load the preload of its language."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from likewise.infra.sandbox.interface import Launch
from likewise.infra.sandbox.toolchains import search_path
from likewise.verifier.kinds.freezing import FROZEN_EPOCH

PRELOADS = Path(__file__).parent
# PHP lets a script define a function that is disabled.
_PHP_FUNCTIONS = "time,microtime,date,gmdate,strtotime,random_int,random_bytes,uniqid"


def frozen(launch: Launch) -> Launch:
    """With the environment that freezes Python, Node, Perl, GnuCOBOL and a shell's `date`."""
    given = launch.env

    def before(name: str, value: object, separator: str) -> str:
        return separator.join(filter(None, (str(value), given.get(name))))

    env = {
        "LIKEWISE_NOW": str(FROZEN_EPOCH),
        "LIKEWISE_SEED": "1",
        "SOURCE_DATE_EPOCH": str(FROZEN_EPOCH),
        "COB_CURRENT_DATE": "2025/03/14 09:26:53.00",
        "PYTHONHASHSEED": "0",
        "PYTHONPATH": before("PYTHONPATH", PRELOADS / "python", ":"),
        "NODE_OPTIONS": before("NODE_OPTIONS", f"--require {_quoted(PRELOADS / 'frozen.cjs')}", " "),
        "PERL_HASH_SEED": "0",
        "PERL5LIB": before("PERL5LIB", PRELOADS / "perl", ":"),
        "PERL5OPT": before("PERL5OPT", "-MLikewiseFrozen", " "),
        "PATH": f"{PRELOADS / 'bin'}:{given.get('PATH') or search_path()}",
    }
    return replace(launch, env={**given, **env}, visible=[*launch.visible, PRELOADS])


def frozen_php(words: Sequence[str]) -> list[str]:
    """PHP is frozen by options, since it runs no preload for `-r` or a router script. Other commands stay the same."""
    if not re.fullmatch(r"php[\d.]*", PurePosixPath(words[0]).name) or "-r" in words:
        return list(words)
    options = ["-d", f"disable_functions={_PHP_FUNCTIONS}", "-d", f'auto_prepend_file="{PRELOADS / "frozen.php"}"']
    return [words[0], *options, *words[1:]]


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
