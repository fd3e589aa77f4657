"""What a batch is compared with, shuffles or past periods, and the p-values that follow."""
