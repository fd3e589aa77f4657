"""Other tools for the same jobs, at their defaults. They come with the `peers` extra."""

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def as_pandas(table):
    if not isinstance(table, pl.DataFrame):
        return table
    texts = table.select(~cs.numeric()).columns
    filled = table.with_columns(pl.col(texts).cast(pl.String).fill_null(""))
    return filled.to_pandas().astype(dict.fromkeys(texts, object))


def as_matrices(history, batch):
    """One-hot text and standardised numbers."""
    history, batch = as_pandas(history), as_pandas(batch)
    numeric = history.select_dtypes("number").columns
    ones = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    steps = make_column_transformer((scaled, numeric), remainder=ones).fit(history)
    return (steps.transform(table).astype(np.float32) for table in (history, batch))


def isolation_forest(history, batch):
    old, new = as_matrices(history, batch)
    return -IsolationForest(random_state=0).fit(old).score_samples(new)


def isotree(history, batch):
    import isotree

    return isotree.IsolationForest().fit(as_pandas(history)).predict(as_pandas(batch))


def nearest_neighbours(history, batch):
    old, new = as_matrices(history, batch)
    distances, _ = NearestNeighbors(algorithm="brute").fit(old).kneighbors(new)
    return distances[:, -1]


def two_sample_forest(history, batch):
    """The out-of-bag chance that a record is from the batch and not from the history."""
    old, new = as_matrices(history, batch)
    forest = RandomForestClassifier(min_samples_leaf=3, oob_score=True, n_jobs=-1, random_state=0)
    forest.fit(np.vstack([old, new]), np.repeat([0, 1], [len(old), len(new)]))
    return forest.oob_decision_function_[len(old) :, 1]
