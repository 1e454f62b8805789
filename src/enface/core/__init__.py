"""What all else uses: errors, arrays, threads, paths, staging, versioned files and tables."""
