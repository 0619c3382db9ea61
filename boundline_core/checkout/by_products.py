"""Keeping what the checks created at the baseline out of the way, so that it sways no verdict."""

import os
import shutil
from collections.abc import Collection

from boundline_core.checkout.checkout import Checkout
from boundline_core.layout import Layout

_LOCKS = (".lock", "-lock.json", "-lock.yaml", ".sum")  # making one anew could take the network


def drop(checkout: Checkout, among: Collection[str] | None) -> None:
    """Delete the by-products from a private copy. In the user's folder, one may be a file that they saved."""
    by_products = checkout.session.by_products
    if not (by_products and checkout.in_copy):
        return
    in_tree = checkout.snapshot().files
    for path in by_products:
        is_users_too = checkout.session.in_checkout and os.path.lexists(checkout.layout.home / path)
        is_spared = path in in_tree or path.endswith(_LOCKS) or is_users_too
        if not is_spared and (among is None or path in among):
            (checkout.root / path).unlink(missing_ok=True)


def bring_back(layout: Layout) -> None:
    """Put back the files that 0.1.0 had moved aside for a check when it crashed."""
    aside = layout.folder / "running/by-products.d"
    for file in [file for file in aside.rglob("*") if file.is_symlink() or file.is_file()]:
        place = layout.home / file.relative_to(aside)
        if not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, place)
    shutil.rmtree(aside, ignore_errors=True)
