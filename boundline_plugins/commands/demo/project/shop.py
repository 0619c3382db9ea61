"""Prices for a small shop."""

FREE_SHIPPING_FROM = 5000


def discounted(price, percent):
    """Return the price after a discount of this many percent."""
    return price - percent


def shipping(amount):
    """Return the cost of shipping an order of this amount."""
    return 0 if amount >= FREE_SHIPPING_FROM else 499
