//! Small shots for tests.
