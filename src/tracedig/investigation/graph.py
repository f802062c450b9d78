"""The causal chain as a graph, with what the mistake went against as side branches."""

from itertools import pairwise

from tracedig.report import Edge, Graph, Link, Node, Report


def causal_graph(report: Report) -> Graph:
    root = (report.first_failure_thread, report.first_failure_turn or 0)
    links = {(link.thread, link.turn): link for link in reversed(report.causal_chain)}
    links.setdefault(root, Link(root[1], report.root_cause, root[0]))
    for citation in report.evidence:
        if citation.part == "violated" and citation.thread == root[0] and citation.turn < root[1]:
            links.setdefault((citation.thread, citation.turn), Link(citation.turn, citation.claim, citation.thread))
    ordered = sorted(links.values(), key=lambda link: (link.thread != root[0], link.turn))
    nodes = [_node(link, root, report.first_visible_turn) for link in ordered]
    nodes.append(Node("outcome", "outcome", report.consequence or "The task failed."))
    spread = [node for node in nodes if node.kind != "premise"]
    edges = [Edge(node.id, spread[0].id, "precedes") for node in nodes if node.kind == "premise"]
    edges += [Edge(cause.id, effect.id, "leads_to") for cause, effect in pairwise(spread)]
    return Graph(nodes, edges)


def _node(link: Link, root: tuple[str | None, int], first_visible_turn: int | None) -> Node:
    node = Node(f"{link.thread or 'turn'}-{link.turn}", "effect", link.claim, link.turn, link.thread)
    if link.thread == root[0]:
        if link.turn <= root[1]:
            node.kind = "root" if link.turn == root[1] else "premise"
        elif link.turn == first_visible_turn:
            node.kind = "symptom"
    return node
