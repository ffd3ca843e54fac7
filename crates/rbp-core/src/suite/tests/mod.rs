//! Tests of the suite, against the real runners.
