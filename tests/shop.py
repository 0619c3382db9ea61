"""A small project to search, and ways to ask about it."""

CART = '''\
"""Shopping carts."""

from shop.prices import apply_discount


class Cart:
    def __init__(self):
        self.items = []

    def total(self, percent=0):
        """Add up the items."""
        return apply_discount(sum(self.items), percent)
'''
PRICES = """\
def apply_discount(amount, percent):
    return round_cents(amount * (100 - percent) / 100)


def round_cents(amount):
    return round(amount, 2)
"""
SHOP = {
    "shop/cart.py": CART,
    "shop/prices.py": PRICES,
    "shop/mail.py": "def send_receipt(address, cart):\n    print(address, cart.total())\n",
    "shop/stock.py": "def count_shelves(warehouse):\n    return len(warehouse)\n",
    "tests/test_prices.py": "from shop.prices import apply_discount\n\n\n"
    "def test_half_off():\n    assert apply_discount(10, 50) == 5\n",
    "README.md": "# Shop\n\nIt sells.\n\n## Returns\n\nSend the parcel back within a fortnight.\n",
}
INDEX = ".boundline/context-intelligence"


def index(project, *arguments):
    result = project.boundline("index", *arguments, "--json")
    assert result.exit_code == 0, result.stdout
    return result.json


def search(project, query, *flags):
    return index(project, "search", query, *flags)["results"]


def paths(project, query, *flags):
    return [result["path"] for result in search(project, query, *flags)]


def where(match):
    return match["path"], match["symbol"], match["start"], match["end"]


def stored(project):
    return {file.name: file.read_bytes() for file in (project.root / INDEX).iterdir()}
