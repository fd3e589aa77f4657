"""The default searches, each of which proposes regions where the batch may be in excess."""
