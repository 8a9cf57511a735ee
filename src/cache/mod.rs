//! Stored answers.
