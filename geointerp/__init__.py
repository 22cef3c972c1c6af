"""Maps from magnetic surveys and air-quality stations. Each command is one function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["demo", "eval", "filter", "fit", "grid", "krig", "prep"]

if TYPE_CHECKING:
    from geointerp.jobs.demo import demo
    from geointerp.jobs.eval import eval
    from geointerp.jobs.filter import filter
    from geointerp.jobs.fit import fit
    from geointerp.jobs.grid import grid
    from geointerp.jobs.krig import krig
    from geointerp.jobs.prep import prep


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help is quick and the methods load without the GIS libraries.
    if name in __all__:
        return getattr(import_module(f"geointerp.jobs.{name}"), name)
    raise AttributeError(f"module 'geointerp' has no attribute {name!r}")
