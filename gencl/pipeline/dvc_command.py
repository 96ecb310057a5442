"""DVC's command line, made to work in a directory with braces in its path."""

import sys
from typing import Any

from dvc.cli import main
from dvc_data.hashfile._progress import QueryingProgress

_initialize_progress = QueryingProgress.__init__


def _initialize_unnamed_progress(self: Any, *args: Any, **options: Any) -> None:
    """Omit `name`, the path of the cache, which DVC would use as a format string."""
    _initialize_progress(self, *args, **options | {"name": None})


if __name__ == "__main__":
    QueryingProgress.__init__ = _initialize_unnamed_progress  # type: ignore[method-assign]
    sys.exit(main())
