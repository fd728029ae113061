"""Suggest the svmqp command to a user who typed the arguments of svm-train or svm-predict."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

#: LIBSVM's options whose value becomes that of a flag.
_FLAGS = {
    "-c": "--C",
    "-n": "--nu",
    "-p": "--epsilon",
    "-g": "--gamma",
    "-d": "--degree",
    "-r": "--coef0",
    "-v": "--cv",
}
#: For each SVM type (-s): the equivalent svmqp flags, and the LIBSVM options that apply to it.
#: Each option maps to LIBSVM's default, or to None if svmqp has the same default.
_TYPES: dict[str, tuple[str, dict[str, str | None]]] = {
    "0": ("--task classification", {"-c": None}),
    "1": ("--task classification", {"-n": "0.5"}),
    "2": ("--formulation OneClass", {"-n": "0.5"}),
    "3": ("--task regression", {"-c": None, "-p": None}),
    "4": ("--task regression", {"-c": None, "-n": "0.5"}),
}
#: The same for each kernel type (-t).
_KERNELS: dict[str, tuple[str, dict[str, str | None]]] = {
    "0": ("--kernel linear", {}),
    "1": ("--kernel poly", {"-g": "auto", "-d": None, "-r": None}),
    "2": ("--kernel rbf", {"-g": "auto"}),
    "4": ("--kernel precomputed", {}),
}
#: Every option that is recognised. -m (cache), -e (tolerance) and -h (shrinking) are then dropped.
#: -o is svmqp's own flag for the output, which a user may mix with LIBSVM's options.
_OPTIONS = {*_FLAGS, "-s", "-t", "-b", "-m", "-e", "-h", "-o"}


def advice(arguments: Sequence[str]) -> str | None:
    """What to type instead, or None if the arguments are not LIBSVM's."""
    parsed = _parsed(arguments[1:])
    if parsed is None:
        return None
    options, files = parsed
    if arguments[0] == "predict" and len(files) == 3 and options.keys() <= {"-b"}:
        data, model, output = files
        command = shlex.join(["svmqp", "predict", model, data, *_probability(options)])
        return f"these are svm-predict's arguments; type {command} > {shlex.quote(output)}"
    if arguments[0] != "train" or len(files) not in (1, 2):
        return None
    if options.get("-t") == "3":
        return (
            "-t 3 is LIBSVM's sigmoid kernel, which is not convex; type svmqp train with "
            "--kernel rbf, or use svmqp.estimators.SVC(kernel='sigmoid') in Python."
        )
    if options.get("-s", "0") not in _TYPES or options.get("-t", "2") not in _KERNELS:
        return None
    return f"these are svm-train's arguments; type {shlex.join(_train_command(options, files))}"


def _parsed(words: Sequence[str]) -> tuple[dict[str, str], list[str]] | None:
    """The options with their values, and the files. None if LIBSVM lacks one of the options."""
    options, files, rest = {}, [], [word for word in words if word != "-q"]
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            files.append(word)
        elif rest and (word in _OPTIONS or word.startswith("-w")):
            options[word] = rest.pop(0)
        else:
            return None
    if "-o" in options and len(options) == 1:  # an ordinary svmqp command
        return None
    return options, files


def _train_command(options: dict[str, str], files: list[str]) -> Iterator[str]:
    data, *model = files
    yield from ("svmqp", "train", data)
    if "-v" in options:  # LIBSVM then writes no model
        yield from ("--cv", options["-v"])
    else:
        yield from ("-o", model[0] if model else options.get("-o", f"{data}.model"))
    for flags, used in (_TYPES[options.get("-s", "0")], _KERNELS[options.get("-t", "2")]):
        yield from flags.split()
        for option, default in used.items():
            value = options.get(option, default)
            if value is not None:
                yield from (_FLAGS[option], value)
    if options.get("-s", "0") in ("0", "1"):  # the two classifiers, C-SVC and ν-SVC
        for option, weight in options.items():
            if option.startswith("-w"):
                yield from ("--class-weight", f"{option.removeprefix('-w')}={weight}")
        yield from _probability(options)


def _probability(options: dict[str, str]) -> list[str]:
    return ["--probability"] if options.get("-b") == "1" else []
