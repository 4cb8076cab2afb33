"""Rings as GraphML, which Gephi and networkx read."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from asound_stream.alerts import Pair, Ring

ATTRIBUTES = {
    "node": {"label": "string", "ring": "int"},
    "edge": {"score": "double", "posterior": "double", "log_odds": "double", "shared": "int"},
}
NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")  # and \r, which a parser would change


def to_graphml(rings: list[Ring], pairs: list[Pair]) -> bytes:
    """Nodes are numbered, since not every name is a valid id. The name is the label."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for owner, types in ATTRIBUTES.items():
        for name, type in types.items():
            SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": type})
    graph, nodes = SubElement(root, "graph", edgedefault="undirected"), dict[str, str]()
    for ring in rings:
        for entity in ring.entities:
            nodes[entity] = f"n{len(nodes)}"
            label = NOT_IN_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), entity)
            _fill(SubElement(graph, "node", id=nodes[entity]), {"label": label, "ring": ring.ring})
    for pair in pairs:
        edge = SubElement(graph, "edge", source=nodes[pair.a], target=nodes[pair.b])
        _fill(edge, {name: getattr(pair, name) for name in ATTRIBUTES["edge"]})
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)


def _fill(element: Element, values: dict[str, object]) -> None:
    for key, value in values.items():
        if value is not None:
            SubElement(element, "data", key=key).text = str(value)
