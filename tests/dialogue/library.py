"""An invented lending library, and the start of a conversation with its desk agent."""

import json

from tests.runs import Script
from tracedig.trace import Action, Reference

POLICY = "Verify the user by card number. Get confirmation before any change. You can only renew a loan once."
MEMBER = {"member_id": "M-204", "card": "C-7781", "loans": ["LN-501", "LN-502"]}
LOANS = {
    "LN-501": {"loan_id": "LN-501", "state": "open", "books": [{"book_id": "BK-11", "name": "Tide Atlas"}]},
    "LN-502": {
        "loan_id": "LN-502",
        "state": "open",
        "locker_code": "884213",
        "books": [{"book_id": "BK-21", "name": "Moss Guide"}, {"book_id": "BK-22", "name": "Star Primer"}],
    },
}
COPIES = [
    {"copy_id": "CP-31", "binding": "paperback", "fee": 11.25, "shelved": True},
    {"copy_id": "CP-32", "binding": "hardback", "fee": 14.75, "shelved": True},
    {"copy_id": "CP-33", "binding": "spiral", "fee": 10.25, "shelved": False},
]


class Desk(Script):
    def look_up(self, tool, arguments, record):
        return self.call(tool, arguments, json.dumps(record), kind="read", failed=False)

    def miss(self, tool, arguments):
        return self.call(tool, arguments, "Error: no such record", kind="read", failed=True)

    def copies(self):
        return self.look_up("list_copies", {"title": "Tide Atlas"}, COPIES)

    def act(self, tool, *, state="open", **arguments):
        return self.call(tool, arguments, json.dumps({"state": state}), kind="act", failed=False)

    def refused(self, tool, error, **arguments):
        return self.call(tool, arguments, error, kind="act", failed=True)

    def hand_over(self):
        return self.call("page_librarian", {"note": "Needs help."}, "Paged.", kind="escalate", failed=False)

    def graded(self, *actions, **reference):
        return self.trace(outcome="failure", reference=Reference(actions=list(actions), **reference))


def desk(request, loans=("LN-501", "LN-502")):
    """The request is turn 2 and the member's record turn 4. With both loans opened, the next turn is 9."""
    script = Desk(f"{request} My card is C-7781.", system=POLICY).look_up("find_member", {"card": "C-7781"}, MEMBER)
    for loan in loans:
        script.look_up("get_loan", {"loan_id": loan}, LOANS[loan])
    return script


def expects(tool, **arguments):
    return Action(tool, arguments, kind="act")
