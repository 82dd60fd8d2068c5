"""Files that sit at the top of the repository, and inside the package once it is a wheel."""

from pathlib import Path


def bundled(name: str) -> Path:
    """The folder `migrations` or `examples/billing`."""
    package = Path(__file__).parents[1]
    checkout = package.parents[1]
    return (
        checkout / name
        if (checkout / "pyproject.toml").exists() and package.parent.name == "app"
        else package / "bundled" / name
    )
