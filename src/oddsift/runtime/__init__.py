"""What every layer needs: errors, notices, progress, compiled kernels, threads, safe files."""
