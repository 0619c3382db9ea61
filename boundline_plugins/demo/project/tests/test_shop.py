import unittest

from shop import as_money, shipping, subtotal


class ShopTest(unittest.TestCase):
    def test_subtotal_counts_every_item(self):
        self.assertEqual(subtotal([250, 1000, 99]), 1349)
        self.assertEqual(subtotal([700]), 700)

    def test_empty_basket_costs_nothing(self):
        self.assertEqual(subtotal([]), 0)

    def test_shipping_is_free_for_large_orders(self):
        self.assertEqual(shipping(4999), 499)
        self.assertEqual(shipping(5000), 0)

    def test_money_has_two_decimals(self):
        self.assertEqual(as_money(1205), "$12.05")
