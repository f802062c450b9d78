"""The causal graph as Mermaid and as DOT. Labels hold trace text, so nothing in them is left as syntax."""

import re
import textwrap

from tracedig.render.safe import one_line
from tracedig.render.wording import place, words
from tracedig.report import Graph, Node

LONGEST_LABEL, LINE_WIDTH = 240, 48
_FILLS = {"premise": "#ffffff", "root": "#fbdcd7", "effect": "#f3f2ee", "symptom": "#fcebc8", "outcome": "#e2e0da"}
_INK = "#1f1e1c"
_MERMAID_SYNTAX = re.compile(r"[!-&*:;<=>@\[-`{-~]")
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_mermaid(graph: Graph) -> str:
    lines = ["flowchart TD"]
    for number, node in enumerate(graph.nodes):
        label = "<br/>".join(map(_mermaid_text, _label(node)))
        lines.append(f'n{number}["{label}"]:::{node.kind}')
    lines += [f"{source} {'-->' if causal else '-.->'} {target}" for source, target, causal in _edges(graph)]
    kinds = dict.fromkeys(node.kind for node in graph.nodes)
    lines += [f"classDef {kind} fill:{_FILLS[kind]},stroke:{_INK},color:{_INK}" for kind in kinds]
    return "\n  ".join(lines)


def to_dot(graph: Graph) -> str:
    lines = ["digraph causes {", 'node [shape=box, style="rounded,filled", fontname="Helvetica"];']
    for number, node in enumerate(graph.nodes):
        label = "\\n".join(line.translate(_DOT_ESCAPES) for line in _label(node))
        lines.append(f'n{number} [label="{label}", fillcolor="{_FILLS[node.kind]}"];')
    lines += [f"{source} -> {target}{'' if causal else ' [style=dashed]'};" for source, target, causal in _edges(graph)]
    return "\n  ".join(lines) + "\n}"


def _mermaid_text(line: str) -> str:
    escaped = _MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", line)
    # Mermaid looks for $$math$$ and fa:fa-icons after it has decoded entities, so a zero-width space parts them.
    return re.sub("#36;(?=#36;)|#58;(?=fa-)", r"\g<0>#8203;", escaped)


def _label(node: Node) -> list[str]:
    title = words(node.kind) if node.turn is None else f"{node.kind}, {place(node.turn, node.thread)}"
    return [one_line(title, LONGEST_LABEL), *textwrap.wrap(one_line(node.label, LONGEST_LABEL), LINE_WIDTH)]


def _edges(graph: Graph) -> list[tuple[str, str, bool]]:
    """Nodes are renamed by position, because an id holds the name of a thread."""
    names = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    return [(names[edge.source], names[edge.target], edge.relation == "leads_to") for edge in graph.edges]
