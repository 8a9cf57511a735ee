use serde_json::{Value, json};

use super::*;
use crate::util::error::Result;

fn holds(source: &str, fields: &Value, cells: Cells) -> Result<bool> {
    Expr::compile(source, "c.toml:3")?.holds(&Scope::of_row(Row { fields, cells }))
}

fn render(source: &str, fields: &Value, cells: Cells) -> Result<String> {
    Template::compile(source, "p.jinja", 1)?.render(Row { fields, cells })
}

#[test]
fn conditions_mean_what_they_do_in_jinja() {
    let row = json!({"n": 3, "t": " Hi ", "list": [1, 2, 3], "inner": "{\"a\": {\"b\": 2}}", "null": null});
    for source in [
        "1 < row.n <= 3.0 and row.n * 2 == 6 and -row.n == -3",
        "row.t.strip() | lower == 'hi' and 'H' in row.t and row.t[1] == 'H'",
        "row.list[-1] == 3 and row.list[1:] == [2, 3] and row.list[::2] | length == 2",
        "row.n in row.list and 4 not in row.list and row.n is in [3] and row.n is odd",
        "row.inner.a.b == 2 and row['inner']['a'] == {'b': 2}",
        "row.gone is none and row.gone.deeper == none and row.gone != 'x' and not row.gone",
        "row.gone is not defined and row.gone | default(2) == 2 and row.null | default(2) == 2",
        "row.get('n') == 3 and row.get('gone', 1) == 1 and row.get('gone') is none",
        "(1 if row.n else row.gone < 1) == 1 and not (row.gone is not none and row.gone < 1)",
    ] {
        assert!(holds(source, &row, Cells::Typed).unwrap(), "{source}");
    }
}

#[test]
fn unlike_types_are_an_error_at_any_depth() {
    let row = json!({"text": "0.1", "flag": "false"});
    for source in [
        "row.text > 0.5",
        "row.gone < 0.9",
        "row.flag == false",
        "row.text in [1, 2]",
        "'a' in row.gone",
        "[row.text > 0.5] | first",
        "row.text is gt 0.5",
    ] {
        let error = holds(source, &row, Cells::Typed).unwrap_err().to_string();
        assert!(
            error.starts_with("c.toml:3") && error.contains("compares"),
            "{error}"
        );
    }
}

#[test]
fn cells_are_numbers_in_conditions_and_text_in_prompts() {
    let row = json!({"id": "0042", "score": "1.50", "low": "9", "off": "FALSE", "empty": "", "tags": "[\"a\", \"b\"]"});
    for source in [
        "row.score > 0.25 and row.score * 2 == 3 and row.id > row.low",
        "row.id == 42 and row.id == '0042' and row.id != '42' and row.id.startswith('00')",
        "not row.off and row.off == false",
        "row.empty is none and row.empty == '' and row.empty | default(1) == 1",
        "row.tags | length == 2 and 'a' in row.tags",
    ] {
        assert!(holds(source, &row, Cells::Text).unwrap(), "{source}");
    }
    assert!(holds("row.x > 1.4", &json!({"x": "1,5"}), Cells::DecimalComma).unwrap());
    let template = "{{ row.id }} {{ row.score }}{{ row.empty }} {% if row.low > 10 or row.off %}no\
                    {% elif row.score < 2 %}yes{% endif %} {{ 'big' if row.low > 10 }}\
                    {% for tag in row.tags if tag != 'b' %}{{ tag }}{% endfor %} {{ row.tags }}\n";
    assert_eq!(
        render(template, &row, Cells::Text).unwrap(),
        "0042 1.50 yes a [\"a\", \"b\"]"
    );
}

#[test]
fn a_template_keeps_the_rows_bytes_and_its_own_variables() {
    let row =
        json!({"post": "a {# b {{ 7*7 }} {% if ${HOME} <&>\n", "list": [1, 2], "json": " [ 1 ] "});
    assert_eq!(
        render("{{ row.post }}\n", &row, Cells::Typed).unwrap(),
        row["post"]
    );
    assert_eq!(
        render("{{ row.json }}|{{ row.json | trim }}", &row, Cells::Typed).unwrap(),
        " [ 1 ] |[ 1 ]"
    );
    let nested = "{% set top = 1 %}{% macro m(x) %}{% if x > top %}!{% endif %}{% endmacro %}\
                  {% for n in row.list %}{{ n }}{{ m(n) }}{% if not loop.last %},{% endif %}{% endfor %}";
    assert_eq!(render(nested, &row, Cells::Typed).unwrap(), "1,2!");
}

#[test]
fn a_template_that_prints_a_missing_value_names_the_line_and_the_field() {
    let row = json!({"post": "x", "null": null});
    let error = render(
        "{% if row.post\n== 'x' %}\n{{ row.psot }}{% endif %}",
        &row,
        Cells::Typed,
    );
    let error = error.unwrap_err().to_string();
    assert!(
        error.starts_with("p.jinja:3:") && error.contains("did you mean `post`"),
        "{error}"
    );
    for source in [
        "{{ row.null }}",
        "{{ row.gone | upper }}",
        "{{ post }}",
        "{{ row.gone if row.post }}",
    ] {
        assert!(render(source, &row, Cells::Typed).is_err(), "{source}");
    }
}

#[test]
fn a_template_shows_the_fields_in_its_tags_that_it_does_more_than_test() {
    let source = "row.prose {# row.note #}{{ row.a.strip() }}{{ row['b c'][0].d[1:] }}\
                  {% if not row.t and row.e > 1 %}{{ row.get('f').g }}{{ row.h[-1].i }}{% endif %}\
                  {{ row.j if row.t }}{% for x in row.k if row.k %}{{ row | tojson }}{% endfor %}";
    let template = Template::compile(source, "p.jinja", 1).unwrap();
    let shown = Vec::from_iter(template.fields().map(|path| path.join(".")));
    assert_eq!(shown, ["a", "b c.0.d", "e", "f.g", "h", "j", "k", ""]);
}

#[test]
fn a_plain_field_keeps_its_digits() {
    let fields =
        serde_json::from_str(r#"{"v": {"z": 1.50, "a": 123456789012345678901234567890}}"#).unwrap();
    let scope = Scope::of_row(Row {
        fields: &fields,
        cells: Cells::Typed,
    });
    let value = Expr::compile("row.v", "").unwrap().value(&scope).unwrap();
    assert_eq!(
        value.to_string(),
        r#"{"z":1.50,"a":123456789012345678901234567890}"#
    );
    assert_eq!(
        label_of(&value).unwrap(),
        r#"{"a":123456789012345678901234567890,"z":1.5}"#
    );
}
