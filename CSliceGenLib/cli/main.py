"""The entry point."""

import io
import sys
from collections.abc import Sequence

from CSliceGenLib.cli.arguments import parser
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.importing import imported

_RESEARCH_COMMANDS = ("train", "evaluate", "stylize")


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path that the terminal cannot show must not end the run
    is_research = options.command in _RESEARCH_COMMANDS
    try:
        commands = imported(f"CSliceGenLib.cli.{'research' if is_research else 'commands'}")
        return getattr(commands, options.command)(options)
    except (RefusedError, OSError) as error:
        print(f"cslicegen: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        if not is_research:
            raise
        print(f"cslicegen: {options.command} needs {error.name}: pip install '.[train]' in a clone", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
