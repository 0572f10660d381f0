//! Histograms and call trees of perf.data samples.
