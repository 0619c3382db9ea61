import unittest

from shop import discounted, shipping


class ShopTest(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(discounted(2000, 10), 1800)
        self.assertEqual(discounted(500, 50), 250)

    def test_no_discount(self):
        self.assertEqual(discounted(999, 0), 999)

    def test_free_shipping(self):
        self.assertEqual(shipping(4999), 499)
        self.assertEqual(shipping(5000), 0)
