//! Asking every arm for every case.
