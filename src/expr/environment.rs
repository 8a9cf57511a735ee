//! minijinja's set-up, shared by expressions and templates.

use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};

pub(super) static SHARED: LazyLock<Environment<'static>> = LazyLock::new(new);

pub(super) fn new() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    // Debug information quotes variables, and rows are production text.
    environment.set_debug(false);
    // Far beyond any prompt, and ends a runaway loop within seconds.
    environment.set_fuel(Some(50_000_000));
    environment.add_test("none", |value: &Value| {
        value.is_none() || value.is_undefined()
    });
    super::filters::add_to(&mut environment);
    environment
}

/// Whether minijinja has a filter or a test of this name.
pub(super) fn knows(kind: &str, name: &str) -> bool {
    let found = SHARED
        .empty_state()
        .perform_test(kind, &[Value::from(name)]);
    found.unwrap_or(false)
}

pub(super) fn failure(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.into())
}

/// An error's cause without its place, which the caller knows better.
pub(super) fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::InvalidOperation, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}
