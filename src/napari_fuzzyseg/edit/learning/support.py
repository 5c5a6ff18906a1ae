"""Which of a proposal's differences are improvements, by the doubt and a person's corrections."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from napari_fuzzyseg.edit.learning.differences import Difference, Fix
from napari_fuzzyseg.edit.learning.proposal import Proposal

Doubts = Mapping[int, float]
Shares = Mapping[Fix, float]

_NO_OBJECT = 0.5  # the doubt at which an object is as good as none
_PRECEDENT = 0.3  # the support for a fix, if the person has made only that kind
_TRUST = 3.0  # how much a proposal's mean support adds to that of each of its differences
_MARGIN = 0.2  # the support above which a difference is made

# Few corrections and few objects are weak evidence, so each mean includes some neutral ones.
_NEUTRAL_CORRECTIONS, _NEUTRAL_OBJECTS = 2, 5


def shares_of(corrections: Sequence[Difference]) -> Shares:
    """Return each kind of fix's share of a person's corrections."""
    counts = Counter(each.fix for each in corrections)
    return {fix: counts[fix] / (len(corrections) + _NEUTRAL_CORRECTIONS) for fix in Fix}


@dataclass(frozen=True, eq=False)
class ScoredProposal:
    """A proposal, and the support for each of its differences that matters."""

    proposal: Proposal
    supports: list[tuple[Difference, float]]

    @classmethod
    def of(cls, proposal: Proposal, before: Doubts, after: Doubts, shares: Shares) -> Self:
        """Support is the fall in doubt, and more for a fix that the person has made often.

        Slight differences matter only to one who has mostly been correcting outlines.
        """

        def support(each: Difference) -> float:
            fall = _mean_doubt(each.old, before) - _mean_doubt(each.new, after)
            return fall + _PRECEDENT * shares[each.fix]

        all_matter = shares[Fix.REDRAWN] > 0.5
        matter = [each for each in proposal.differences if all_matter or not each.is_slight]
        return cls(proposal, [(each, support(each)) for each in matter])

    def improvements(self, mean_support: float) -> Proposal:
        """Return the proposal with only the differences that are worth making."""
        least = _MARGIN - _TRUST * mean_support
        return replace(self.proposal, differences=[each for each, s in self.supports if s > least])


def mean_support(frames: Sequence[ScoredProposal]) -> float:
    """Return the support for each object, which tells how much better a model is on the whole.

    Additions count at most as much as the rest, because a swarm of specks is its own typical
    object, and so has little doubt.
    """
    listed = [each for frame in frames for each in frame.proposal.differences]
    n_added = sum(not each.old for each in listed)
    n_others = sum(each.size for each in listed if each.old) + _NEUTRAL_OBJECTS
    weight = min(n_others / max(n_added, 1), 1)
    supports = (pair for frame in frames for pair in frame.supports)
    total = sum((each.size if each.old else weight) * support for each, support in supports)
    return total / (n_others + weight * n_added)


def _mean_doubt(numbers: Sequence[int], doubts: Doubts) -> float:
    return fmean(doubts[number] for number in numbers) if numbers else _NO_OBJECT
