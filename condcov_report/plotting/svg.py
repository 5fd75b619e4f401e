"""Matplotlib's SVG without what it does not need.

WeasyPrint's time goes by the element and by the style attribute. So styles become plain
attributes, and a line's markers, or neighbouring lines that look alike, become one path.
"""

import re
from collections.abc import Iterator, Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_SVG, _XLINK = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}"
_CONTROLS = bytes(code for code in range(32) if chr(code) not in "\t\n\r")
_EXCESS = re.compile(r"(?<=\.\d\d)\d+|\s(?=\s)|\s+$")
_POINT = re.compile(r"(-?[\d.]+) (-?[\d.]+)")


def _stamped(shape: str, x: float, y: float) -> str:
    """A marker's outline, which matplotlib writes in absolute coordinates, moved to a point."""
    return _POINT.sub(lambda at: f"{float(at[1]) + x:.2f} {float(at[2]) + y:.2f}", shape)


def _plain(node: Element, shapes: Mapping[str, str]) -> None:
    node.tag, node.tail = node.tag.removeprefix(_SVG), None
    for declaration in filter(str.strip, node.attrib.pop("style", "").split(";")):
        key, _, value = declaration.partition(":")
        node.set(key.strip(), value.strip())
    if node.get("transform", "").startswith("rotate(-0 "):
        del node.attrib["transform"]
    link = node.attrib.pop(_XLINK + "href", "")
    if link in shapes:
        x, y = (float(node.attrib.pop(key, 0)) for key in "xy")
        node.tag = "path"
        node.set("d", _stamped(shapes[link], x, y))
    elif link:
        node.set("xlink:href", link.replace("\n", "").replace(" ", ""))
    for key in node.attrib.keys() & {"d", "x", "y"}:
        node.set(key, _EXCESS.sub("", node.attrib[key]).replace("\n", " "))
    if node.tag != "text":
        node.text = None


def _flattened(parent: Element, shapes: Mapping[str, str]) -> Iterator[Element]:
    for node in parent:
        if node.tag == _SVG + "g" and node.attrib.keys() <= {"id"}:
            yield from _flattened(node, shapes)
        # The style sheet's one rule, for every element, is cheaper on the root.
        elif node.tag != _SVG + "style" and f"#{node.get('id')}" not in shapes:
            node[:] = _merged(_flattened(node, shapes))
            _plain(node, shapes)
            if len(node) or node.tag != "defs":
                yield node


def _merged(nodes: Iterator[Element]) -> list[Element]:
    """Each run of paths that look alike as one. Text between them, as between ticks, is passed."""
    kept: list[Element] = []
    last: Element | None = None
    for node in nodes:
        if node.tag == "path" and last is not None and _look(node) == _look(last):
            last.set("d", f"{last.get('d', '')} {node.get('d', '')}")
            continue
        kept.append(node)
        if node.tag != "text":
            opaque = not node.attrib.keys() & {"opacity", "fill-opacity", "id"}
            last = node if node.tag == "path" and opaque else None
    return kept


def _look(node: Element) -> dict[str, str]:
    return {key: value for key, value in node.attrib.items() if key != "d"}


def slim(svg: bytes) -> bytes:
    # XML has no way to write a control character, and one would void the whole picture.
    source = ElementTree.fromstring(svg.translate(None, _CONTROLS))
    # A marker has no transform of its own, unlike the outline of a letter.
    shapes = {
        f"#{path.get('id')}": path.get("d", "")
        for path in source.iterfind(f".//{_SVG}defs/{_SVG}path")
        if path.get("id", "").startswith("m") and "transform" not in path.attrib
    }
    root = Element(
        "svg",
        {
            "xmlns": _SVG.strip("{}"),
            "xmlns:xlink": _XLINK.strip("{}"),
            **source.attrib,
            "stroke-linejoin": "round",
            "text-rendering": "geometricPrecision",
        },
    )
    root.extend(_merged(_flattened(source, shapes)))
    return ElementTree.tostring(root, encoding="utf-8")
