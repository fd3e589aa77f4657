"""One module for each way in which a table arrives. Each gives flat Polars frames."""
