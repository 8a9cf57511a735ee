//! Talking to endpoints.
