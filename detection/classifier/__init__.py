"""Event types after Ma et al. 2015: features of a daily series, fitted models and relabelling."""

from detection.classifier.model import TypeModel
from detection.classifier.relabelling import Classifier, Label

__all__ = ["Classifier", "Label", "TypeModel"]
