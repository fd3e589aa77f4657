"""The exact theory of Helman and Bhangoo (1997), sections 2 to 4, for a finite prior.

A record is a position in the prior's space, from 0. A higher score ranks first.
"""

from oddsift.theory.class1 import Class1Order, class1_order
from oddsift.theory.posterior import (
    class1_classify,
    class1_posterior,
    class2_classify,
    class2_scores,
)
from oddsift.theory.prior import Prior
from oddsift.theory.risk import bayes_risk, class1_risk, loss, pair_error

__all__ = [
    "Class1Order",
    "Prior",
    "bayes_risk",
    "class1_classify",
    "class1_order",
    "class1_posterior",
    "class1_risk",
    "class2_classify",
    "class2_scores",
    "loss",
    "pair_error",
]
