"""Prices in US dollars, from the table that is installed with genai-prices. Nothing is fetched."""

from tracedig.llm.providers import Endpoint, Relay, choose_model
from tracedig.settings import Settings


def price(settings: Settings, input_tokens: int, output_tokens: int, small: bool = False) -> float | None:
    """What one call of this size costs, or None if the price is unknown."""
    return list_price(choose_model(settings, small), input_tokens, output_tokens)


def list_price(
    model: Endpoint | Relay, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
) -> float | None:
    if isinstance(model, Relay):
        return None
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
        )
        return float(calc_price(usage, model.model, provider_id=model.provider).total_price)
    except (LookupError, ValueError):
        return None
