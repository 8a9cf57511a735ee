//! Whatever answers a request.
