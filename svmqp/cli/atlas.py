"""``svmqp atlas``: check every known equivalence between formulations on one data file."""

from __future__ import annotations

from typing import Annotated

from typer import Context

import svmqp
from svmqp.cli import destinations, flags, invocation, terminal
from svmqp.cli.compare import Html
from svmqp.cli.file_flags import File, FileFlags
from svmqp.core import atomic

Cost = Annotated[float, flags.flag("Problem", "The cost of slack.", "--C", "-C")]


def atlas(
    context: Context,
    file: File,
    C: Cost = 1.0,
    *,
    kernel: flags.KernelFlags,
    backend: flags.Backend = "auto",
    tol: flags.Tol = 1e-8,
    time_limit: flags.TimeLimit = None,
    reading: FileFlags,
    json: flags.Json = False,
    html: Html = None,
) -> int:
    """Check every known equivalence between formulations on a file."""
    # Refuse an output path that cannot be written, or that would overwrite the input.
    destinations.require_free({"--html": html}, {"the data": file})
    with terminal.progress(f"reading {file}") as progress:
        data = reading.load(file, kernel)
        result = svmqp.atlas(
            data, C, backend=backend, tol=tol, time_limit=time_limit, progress=progress
        )
    terminal.write_result(result, as_json=json)
    if html is not None:
        from svmqp.report.atlas import page

        options = invocation.options(context)
        command = invocation.command_line(context, [file])
        # `with_flags` rewrites the Python arguments that a message names as command-line flags.
        text = page(result, options, command, terminal.with_flags)
        atomic.write_text(html, text)
        terminal.say(f"svmqp: wrote {html}")
    return flags.EXIT_CODES[result.verdict]
