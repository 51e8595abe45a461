"""Which arms of a design may be compared: those that differ in the factors at hand and in no other."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any, NamedTuple

Arm = Mapping[str, Any]  # factor: level. A factor that does not apply to the arm is absent.


class Change(NamedTuple):
    factor: str
    level: Any
    reference: Any


@dataclass(frozen=True)
class Term:
    """A main effect (one change) or an interaction (two), and the sets of arms that measure it."""

    changes: tuple[Change, ...]
    matches: list[tuple[int, ...]]  # arms by number, in the order of `signs`
    refusal: str = ""  # why there are none

    @property
    def signs(self) -> tuple[int, ...]:
        return (1, -1) if len(self.changes) == 1 else (1, -1, -1, 1)


@dataclass(frozen=True)
class Design:
    """A factor that only one side of a match has is averaged over, or with `hold` kept at its first level."""

    arms: Sequence[Arm]
    bundles: Mapping[str, Collection[str]] = field(default_factory=dict)  # factor: the keys that it sets
    hold: bool = False

    def levels(self, factor: str) -> list[Any]:
        return list(dict.fromkeys(arm[factor] for arm in self.arms if factor in arm))

    def main_effects(self, asked: Sequence[Change] = ()) -> list[Term]:
        """Each level against the earliest level that it can be matched with, then the changes asked for."""
        bundled = {key for keys in self.bundles.values() for key in keys}
        terms = []
        for factor in dict.fromkeys(key for arm in self.arms for key in arm):
            levels = self.levels(factor)
            for index, level in enumerate(levels[1:], 1):
                tried = [self._main(Change(factor, level, earlier)) for earlier in levels[:index]]
                best = next((term for term in tried if term.matches), tried[0])
                if best.matches or factor not in bundled:
                    terms.append(best)
        for change in asked:
            mirrored = Change(change.factor, change.reference, change.level)
            terms = [term for term in terms if term.changes[0] not in (change, mirrored)]
            terms.append(self._main(change))
        return terms

    def interactions(self, main: Sequence[Term]) -> list[Term]:
        """How much one effect changes when a second factor goes from its reference to its level."""
        terms = []
        for one, other in combinations([term for term in main if term.matches], 2):
            (first,), (second,) = one.changes, other.changes
            if first.factor != second.factor:
                sides = (
                    [pair for pair in one.matches if all(self._has(i, second.factor, level) for i in pair)]
                    for level in (second.level, second.reference)
                )
                fours = (a + b for a, b in product(*sides))
                matches = [four for four in fours if not self._clashes(four, first.factor, second.factor)]
                refusal = "" if matches else "the design lacks one of the four combinations"
                terms.append(Term((first, second), matches, refusal))
        return terms

    def _main(self, change: Change) -> Term:
        sides = (
            [i for i in range(len(self.arms)) if self._has(i, change.factor, level)]
            for level in (change.level, change.reference)
        )
        clashes = {pair: self._clashes(pair, change.factor) for pair in product(*sides)}
        if matches := [pair for pair, keys in clashes.items() if not keys]:
            return Term((change,), matches)
        if not clashes:
            return Term((change,), [], "the design lacks one of the two levels")
        tied = min(clashes.values(), key=len)
        return Term((change,), [], f"changes only together with {', '.join(tied)}")

    def _has(self, index: int, factor: str, level: Any) -> bool:
        return factor in self.arms[index] and self.arms[index][factor] == level

    def _clashes(self, indices: Sequence[int], *changing: str) -> list[str]:
        """The other factors that differ between these arms."""
        free = {key for factor in changing for key in (factor, *self.bundles.get(factor, ()))}
        arms = [self.arms[index] for index in indices]
        clashes = []
        for key in dict.fromkeys(key for arm in arms for key in arm if key not in free):
            held = [arm[key] for arm in arms if key in arm]
            if self.hold and len(held) < len(arms):
                held.append(self.levels(key)[0])
            if len(set(held)) > 1:
                clashes.append(key)
        return clashes
