"""The public call that holds a method to the contracts."""

import warnings
from typing import Any

import pandas as pd

from transfer_lib.checking.cases import case
from transfer_lib.checking.contracts import CONTRACTS, BrokenContractError
from transfer_lib.core.errors import require
from transfer_lib.core.own_code import own_fault
from transfer_lib.core.progress import progress
from transfer_lib.engine.recipe import Method


def check(method: str | Method, **settings: Any) -> pd.DataFrame:
    """Run a method, or ids joined by +, on tiny models. A row per contract that applies to it.

    The columns are `contract`, `passed` and `fault`. `settings` are the method's own.
    """
    require(isinstance(method, str | Method), "Check a tl.Method, or the id of one.")
    recipe = case(method).recipe.configure(settings)
    contracts, rows = [each for each in CONTRACTS if each.applies_to(recipe)], []
    with progress(recipe.name, len(contracts), "contract") as bar:
        for contract in contracts:
            fault = ""
            try:
                with warnings.catch_warnings(action="ignore"):
                    contract.test(case(method, **settings))
            except BrokenContractError as error:
                fault = str(error)
            except Exception as error:
                fault = own_fault(error) or f"{type(error).__name__}: {error}"
            rows.append((contract.test.__doc__, not fault, fault))
            bar.update()
    return pd.DataFrame(rows, columns=["contract", "passed", "fault"])
