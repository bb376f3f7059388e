"""Prints the null rates of docs/hypothesis.md: `PYTHONPATH=tests python tests/effects/rates.py [COHORTS]`."""

import sys

from plain.null_effects import DESIGNS, null_rates

if __name__ == "__main__":
    cohorts = int(sys.argv[1]) if sys.argv[1:] else 500
    for number, name in enumerate(DESIGNS):
        rates = null_rates(name, cohorts)
        if not number:
            print(f"| Design | {' | '.join(rates.index)} |\n{'|---' * (len(rates) + 1)}|")
        print(f"| {name} | {' | '.join(f'{100 * rate:.1f}' for rate in rates)} |", flush=True)
