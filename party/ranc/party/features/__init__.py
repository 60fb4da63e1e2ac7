"""Feature maps: from an owner's encoded columns to the design that its ridge model is fitted on."""

from ranc.party.features.feature_map import FeatureMap

__all__ = ["FeatureMap"]
