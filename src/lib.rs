//! Can this model, prompt or pipeline replace the one in production?
