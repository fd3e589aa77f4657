"""Why a record stands out, in words that the history's counts bear out."""
