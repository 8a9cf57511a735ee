mod properties;
mod reference;

#[track_caller]
pub fn assert_close(got: f64, expected: f64, what: &str) {
    let tolerance = (1e-7 * expected.abs()).max(1e-10);
    assert!(
        (got - expected).abs() <= tolerance,
        "{what}: got {got}, expected {expected}"
    );
}
