"""Templates, styles and scripts joined into one page that can load and send nothing."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oddsift.report import sentences
from oddsift.runtime import words
from oddsift.runtime.files import FilePath, replacing

_MOST_CHARACTERS = 400


clipped = partial(words.clipped, most=_MOST_CHARACTERS)


def embedded(data: object) -> str:
    """JSON for a script element. Without a `<`, nothing in it can end or nest the element."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def weight(text: str) -> int:
    return len(text.encode(errors="replace"))


def _printed(value: object) -> object:
    """No text of the user's can swell a page. Markup is the page's own, and stays whole."""
    return clipped(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "sentences": sentences,
        "counted": words.counted,
        "against": words.against,
        "expected_count": words.expected_count,
    }
    environment.filters |= {"percent": words.percent, "clipped": words.clipped}
    return environment


def _joined(folder: str, names: Sequence[str], suffix: str) -> Markup:
    """Read as text, since a browser too turns CRLF into LF before it checks the hash."""
    paths = (files(__package__) / folder / f"{name}.{suffix}" for name in names)
    return Markup("\n".join(path.read_text("utf-8") for path in paths))


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def fragment(template: str, **context: object) -> Markup:
    """A part of a page, for a caller that must know its size."""
    return Markup(_environment().get_template(f"{template}.html").render(context))


def render(
    template: str,
    styles: Sequence[str] = (),
    scripts: Sequence[str] = (),
    data: Mapping[str, object] | None = None,
    **context: object,
) -> str:
    """A whole page, from a template that extends `base`. Its scripts find `data` as `report`.

    The policy admits these styles and scripts alone, so a template can have no `style` attribute:
    charts are SVG, sized by attributes.
    """
    style = _joined("styles", ["base", *styles], "css")
    script = _joined("scripts", ["base", *scripts], "js")
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    payload = Markup(embedded(data or {}))
    return fragment(template, style=style, script=script, policy=policy, data=payload, **context)


def write(page: str, path: FilePath) -> None:
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))


def framed(page: str) -> str:
    """The page in a frame that shares no styles, scripts or storage with the page around it."""
    return str(fragment("frame", page=Markup.escape(str(page))))
