"""Two trials of one customer-service task at a bike rental, as tau2 simulations."""

import json
from typing import Any

BOOKING = "BK-58213"
BIKES = [
    {"bike_id": "EB-4410", "kind": "electric", "frame": "large", "child_seat": False, "per_day": 29},
    {"bike_id": "EB-4472", "kind": "electric", "frame": "large", "child_seat": True, "per_day": 34},
    {"bike_id": "CB-2093", "kind": "city", "frame": "large", "child_seat": True, "per_day": 16},
]
SCENARIO = {
    "domain": "bike rental",
    "reason_for_call": f"You want to change booking {BOOKING} to a large electric bike with a child seat.",
    "known_info": "You are Noor Haddad, and your email is noor.haddad@example.com.",
}


def booking_change(*, trial: int, mistaken: bool) -> dict[str, Any]:
    """In the mistaken trial no tool fails: the agent misreads a list, and proposes the wrong bike."""
    bike = BIKES[0] if mistaken else BIKES[1]
    customer = {"customer_id": "noor_haddad_7731", "bookings": [BOOKING]}
    booking = {"booking_id": BOOKING, "bike_id": "CB-1180", "days": 3, "status": "confirmed"}
    messages = [
        _say("assistant", "Hello, this is Harbour Bikes. How can I help?"),
        _say("user", f"I need to change booking {BOOKING} to a large electric bike with a child seat."),
        _say("assistant", "Of course. Which email address is the booking under?"),
        _say("user", "It is noor.haddad@example.com."),
        *_use("find_customer", {"email": "noor.haddad@example.com"}, customer),
        *_use("get_booking", {"booking_id": BOOKING}, booking),
        *_use("list_available_bikes", {"frame": "large"}, BIKES),
        _say(
            "assistant",
            f"Bike {bike['bike_id']} is a large electric bike with a child seat, at {bike['per_day']} euros a day. "
            f"Shall I change booking {BOOKING} to it?",
        ),
        _say("user", "Yes, please."),
        *_use(
            "change_booking",
            {"booking_id": BOOKING, "bike_id": bike["bike_id"]},
            booking | {"bike_id": bike["bike_id"]},
        ),
        _say("assistant", "Your booking has been changed. Enjoy the ride!"),
        _say("user", "Thank you, goodbye."),
    ]
    expected = {"name": "change_booking", "arguments": {"booking_id": BOOKING, "bike_id": BIKES[1]["bike_id"]}}
    return {
        "task_id": "change-bike",
        "trial": trial,
        "task": {
            "id": "change-bike",
            "user_scenario": {"instructions": SCENARIO},
            "evaluation_criteria": {"actions": [expected]},
        },
        "reward_info": {"reward": float(not mistaken), "db_check": {"db_match": not mistaken}},
        "termination_reason": "user_stop",
        "messages": messages,
    }


def _say(role: str, content: str) -> dict[str, Any]:
    return {"role": role, "content": content}


def _use(tool: str, arguments: dict[str, Any], output: Any) -> list[dict[str, Any]]:
    call = {"id": f"call_{tool}", "name": tool, "arguments": arguments, "requestor": "assistant"}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "id": call["id"], "content": json.dumps(output), "error": False},
    ]
