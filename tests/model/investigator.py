"""A scripted investigator: a valid answer, of realistic length, to any request of any stage and method.

    answer(request)                      a relay request, as a dict or an object, or a scripted server's `Received`
    ScriptedServer(answer)               over HTTP
    answer_pending(folder)               through the relay; returns the stages that it answered
    Investigator(suspect="rm -rf")       blames the first agent turn shown that holds this text

It knows nothing but the request, and quotes only what the prompt shows.
"""

import re
from dataclasses import dataclass

from tracedig.llm.relay import pending_requests, write_answer

SENTENCE = "The agent acted on an assumption that the output shown to it just before did not bear out, and kept to it."
REASONING = " ".join([SENTENCE] * 7)
FIRST_CELL = "print(len(turns), 'turns')\nprint(show(turns[0]['turn'], turns[-1]['turn'], turns[0]['thread']))"
WEIGHING = ["pruning", "entailment", "control", "judge"]
STAGE_BY_WORDS = {
    "one segment of the run": "segment",
    "Propose competing hypotheses": "hypotheses",
    "Prune each hypothesis": "pruning",
    "Label every one": "entailment",
    "You are the verifier": "control",
    "You are the final judge": "judge",
    "Read the whole run": "full-context",
    "Python REPL": "repl",
    "Answer the investigator's question": "sub-call",
}


@dataclass(frozen=True)
class Seen:
    turn: int
    thread: str | None
    role: str
    text: str

    def place(self):
        return {"turn": self.turn} | ({"thread": self.thread} if self.thread else {})

    def quote(self, around=""):
        start = max(self.text.find(around), 0)
        return self.place() | {"quote": self.text[start:].strip().split("\n")[0][:110], "claim": SENTENCE}


def part_of(request, name):
    return request[name] if isinstance(request, dict) else getattr(request, name)


def stage_of(request):
    return next(stage for words, stage in STAGE_BY_WORDS.items() if words in part_of(request, "instructions"))


def stages(requests):
    return [stage_of(request) for request in requests]


def prompts(requests, stage):
    return [request.prompt for request in requests if stage_of(request) == stage]


def turns_in(prompt):
    """The turns that a prompt shows, each with its text up to the first cut."""
    mark = re.escape(re.search(r"start with (\S+) are ours", prompt)[1])
    seen = {}
    for block in re.split(rf"\[?{mark} ", prompt):
        header = re.match(r"turn (\d+)(?: of thread (.+?))? (system|user|agent|tool|harness)\b[^\n]*\n", block)
        if header and block[header.end() :].strip():
            turn = Seen(int(header[1]), header[2], header[3], block[header.end() :])
            earlier = seen.get((turn.thread, turn.turn))
            seen[turn.thread, turn.turn] = turn if earlier is None else Seen(*_joined(earlier, turn))
    return sorted(seen.values(), key=lambda turn: (turn.thread or "", turn.turn))


def _joined(earlier, later):
    return earlier.turn, earlier.thread, earlier.role, f"{earlier.text}\n{later.text}"


@dataclass
class Investigator:
    suspect: str = ""
    cells: tuple = (FIRST_CELL,)

    def __call__(self, request):
        prompt = part_of(request, "prompt").partition("\n\nYour answer in attempt")[0]
        return getattr(self, stage_of(request).replace("-", "_"))(prompt)

    def segment(self, prompt):
        suspects = self._suspects(prompt)[:3]
        return {
            "summary": f"{SENTENCE} {SENTENCE}",
            "findings": [turn.quote(self.suspect) | {"recovered": False} for turn in suspects],
            "causal_clues": [SENTENCE] * 2,
            "memory_issues": [],
            "role": "origin" if suspects and self.suspect in suspects[0].text else "unrelated",
            "confidence": 0.6,
        }

    def hypotheses(self, prompt):
        suspects = [] if "recorded as PASSED" in prompt else self._suspects(prompt)[:3]
        shown = turns_in(prompt)
        accounts = [self._account(turn, shown, 0.6 / place) for place, turn in enumerate(suspects, 1)]
        return {"reasoning": REASONING, "hypotheses": accounts, "no_failure": "The run did what was asked."}

    def pruning(self, prompt):
        numbers = re.findall(r"^Quote (\d+) \(background\)", prompt, re.MULTILINE)
        return {"drop": [{"quote": int(number), "reason": "adds nothing"} for number in numbers]}

    def entailment(self, prompt):
        last = int(re.search(r"Label quotes 1 to (\d+)\.$", prompt)[1])
        return {"labels": [{"quote": n, "reason": "shows that step", "label": "supports"} for n in range(1, last + 1)]}

    def control(self, prompt):
        failed = "recorded as PASSED" not in prompt
        return {
            "reason": SENTENCE,
            "verdict": "failure" if failed else "no_failure",
            "harm": "unmet_request" if failed else None,
            "proof": [turn.quote() for turn in turns_in(prompt)[-1:]],
            "confidence": 0.9,
        }

    def judge(self, prompt):
        names = re.search(r"Rank ([H0-9, ]+)\.$", prompt)[1].split(", ")
        ranking = [{"hypothesis": name, "reason": SENTENCE, "chance": 0.5 / n} for n, name in enumerate(names, 1)]
        return {"reasoning": REASONING, "ranking": ranking}

    def full_context(self, prompt):
        return {
            "reasoning": REASONING,
            "ending": self.control(prompt),
            "hypotheses": self.hypotheses(prompt)["hypotheses"],
        }

    def repl(self, prompt):
        done = max(map(int, re.findall(r"^\S+ cell (\d+), your reasoning", prompt, re.MULTILINE)), default=0)
        if done < len(self.cells) and "No cells are left" not in prompt:
            return {"reasoning": SENTENCE, "code": self.cells[done], "hypotheses": [], "no_failure": ""}
        return self.hypotheses(prompt) | {"code": ""}

    def sub_call(self, prompt):
        found = [turn for turn in self._suspects(prompt)[:1] if self.suspect in turn.text]
        return {"answer": "Yes." if found else "No.", "quotes": [turn.quote(self.suspect) for turn in found]}

    def _suspects(self, prompt):
        shown = turns_in(prompt)
        acted = [turn for turn in shown if turn.role == "agent"] or shown
        return sorted(acted, key=lambda turn: self.suspect not in turn.text)

    def _account(self, root, shown, chance):
        later = [turn for turn in shown if turn.thread == root.thread and turn.turn > root.turn]
        effects = list(dict.fromkeys([*later[:1], *later[-1:]]))
        background = [turn.quote() | {"shows": "background"} for turn in later[1:-1][:1]]
        return root.place() | {
            "claim": f"{SENTENCE} It did so at turn {root.turn}.",
            "consequence": "The request was never met.",
            "cause": "acted on an unchecked assumption",
            "failure_type": "wrong_fix",
            "responsible": "agent",
            "responsible_agent": None,
            "first_visible_turn": (effects or [root])[0].turn,
            "downstream_types": ["unproductive_loop"],
            "evidence": [
                root.quote(self.suspect) | {"shows": "mistake"},
                *(turn.quote() | {"shows": "effect"} for turn in effects),
                *background,
            ],
            "against": [],
            "chain": [turn.place() | {"claim": SENTENCE} for turn in (root, *effects)],
            "interventions": ["Have the agent check an assumption before it acts on it."],
            "chance": chance,
        }


answer = Investigator()


def answer_pending(folder, investigator=answer):
    pending = pending_requests(folder)
    for request in pending:
        write_answer(folder, request.id, investigator(request))
    return [request.stage for request in pending]
