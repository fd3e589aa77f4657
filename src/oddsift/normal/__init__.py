"""What is normal: counts, the Bayesian network, likelihoods and p-value ranges."""

from oddsift.normal.likelihood import Cells
from oddsift.normal.normal import Normal

__all__ = ["Cells", "Normal"]
