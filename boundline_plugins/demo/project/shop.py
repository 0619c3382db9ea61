"""Prices for a small shop. Amounts are in cents."""

FREE_SHIPPING_FROM = 5000


def subtotal(prices):
    """Return the sum of all the prices."""
    total = 0
    for i in range(1, len(prices)):
        total += prices[i]
    return total


def shipping(amount):
    """Return the cost of shipping an order of this amount."""
    return 0 if amount >= FREE_SHIPPING_FROM else 499


def as_money(cents):
    """Return an amount as the customer sees it."""
    return f"${cents // 100}.{cents % 100:02}"
