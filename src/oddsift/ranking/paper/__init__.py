"""Helman and Bhangoo's Class 1 detectors (sections 5 and 6), as parts that combine."""

from oddsift.ranking.paper.fitted import FittedDetector, fit_detector
from oddsift.ranking.paper.specs import DETECTOR_NAMES, Detector

__all__ = ["DETECTOR_NAMES", "Detector", "FittedDetector", "fit_detector"]
