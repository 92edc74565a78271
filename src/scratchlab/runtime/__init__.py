"""Infrastructure below the algorithms: JIT compilation and its cache, threads, array types."""
