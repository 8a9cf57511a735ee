//! Drawing the sample.
