//! JSON Schemas, as the providers and the applications' own parsers take them.

use jsonschema::Validator;
use serde_json::Value;

/// A `format` only describes: pydantic, for one, takes a `date-time` without a zone.
pub fn validator(schema: &Value) -> Result<Validator, String> {
    let options = jsonschema::options()
        .offline()
        .should_validate_formats(false);
    options
        .build(&standardized(schema))
        .map_err(|error| error.to_string())
}

pub(super) fn standardized(schema: &Value) -> Value {
    let mut schema = schema.clone();
    standardize(&mut schema);
    schema
}

/// Gemini writes types in capitals and has `nullable`. OpenAI lets a type of `null` overrule an
/// `enum` that lacks it.
fn standardize(schema: &mut Value) {
    let fields = match schema {
        Value::Array(schemas) => return schemas.iter_mut().for_each(standardize),
        Value::Object(fields) => fields,
        _ => return,
    };
    // Its SDK's dumps have every keyword in snake case.
    for (dumped, keyword) in [
        ("additional_properties", "additionalProperties"),
        ("any_of", "anyOf"),
        ("min_items", "minItems"),
        ("max_items", "maxItems"),
    ] {
        if let Some(value) = fields.shift_remove(dumped) {
            fields.insert(keyword.to_owned(), value);
        }
    }
    let is_nullable = fields.get("nullable") == Some(&Value::Bool(true));
    if let Some(kind) = fields.get_mut("type")
        && let Some(name) = kind.as_str().map(str::to_lowercase)
    {
        *kind = match is_nullable && name != "null" {
            true => vec![name, "null".to_owned()].into(),
            false => name.into(),
        };
    }
    let kinds = fields.get("type").and_then(Value::as_array);
    if kinds.is_some_and(|kinds| kinds.contains(&"null".into()))
        && let Some(Value::Array(values)) = fields.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    for (keyword, inner) in fields {
        match (keyword.as_str(), inner) {
            ("const" | "enum" | "default" | "examples", _) => {}
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => named.values_mut().for_each(standardize),
            (_, inner) => standardize(inner),
        }
    }
}
