//! What a JSON Schema says about one field of an answer.

use serde_json::Value;

/// How deep references and alternatives are followed; a recursive schema has no end.
const DEEPEST: usize = 8;

/// The alternatives that may describe a field. None of them means that the schema leaves it open.
pub(super) struct Field<'a>(Vec<&'a Value>);

/// The field at `path`, or the step that the schema lacks and the names that it has there.
pub(super) fn find<'a, 'p>(
    root: &'a Value,
    path: &'p [String],
) -> Result<Field<'a>, (&'p str, Vec<&'a str>)> {
    let mut here = alternatives(root, root, DEEPEST);
    for step in path {
        let is_index = step.parse::<isize>().is_ok();
        let child = |schema: &&'a Value| {
            schema["properties"]
                .get(step)
                .or(schema.get("items").filter(|_| is_index))
        };
        let next: Vec<&Value> = here
            .iter()
            .filter_map(child)
            .flat_map(|child| alternatives(root, child, DEEPEST))
            .collect();
        let listed = here
            .iter()
            .filter_map(|schema| schema["properties"].as_object());
        let names: Vec<&str> = listed
            .flat_map(|properties| properties.keys().map(String::as_str))
            .collect();
        let takes_any_name = |schema: &&Value| {
            schema["additionalProperties"].is_object() || schema.get("patternProperties").is_some()
        };
        let is_scalar = Field(here.clone()).types().is_some_and(|types| {
            types
                .iter()
                .all(|kind| ["number", "boolean", "null"].contains(kind))
        });
        let is_listed = !is_index
            && Field(here.clone())
                .values()
                .is_some_and(|all| all.iter().all(|value| !value.is_object()));
        if next.is_empty()
            && (is_scalar || is_listed || !names.is_empty() && !here.iter().any(takes_any_name))
        {
            return Err((step, names));
        }
        here = next;
    }
    Ok(Field(here))
}

/// The schema itself where it says something, and whatever it refers to or combines.
fn alternatives<'a>(root: &'a Value, schema: &'a Value, depth: usize) -> Vec<&'a Value> {
    let target = schema["$ref"]
        .as_str()
        .and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let combined = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array())
        .flatten();
    let inner = target.into_iter().chain(combined).filter(|_| depth > 0);
    let mut found: Vec<&Value> = inner
        .flat_map(|inner| alternatives(root, inner, depth - 1))
        .collect();
    if found.is_empty()
        || ["properties", "items", "enum"]
            .iter()
            .any(|key| schema.get(key).is_some())
    {
        found.push(schema);
    }
    found
}

impl<'a> Field<'a> {
    /// Every value that it can have, if the schema lists them.
    pub fn values(&self) -> Option<Vec<Value>> {
        let listed = |schema: &&Value| match (
            schema["enum"].as_array(),
            schema.get("const"),
            schema["type"].as_str(),
        ) {
            (Some(values), ..) => Some(values.clone()),
            (_, Some(value), _) => Some(vec![value.clone()]),
            (.., Some("boolean")) => Some(vec![true.into(), false.into()]),
            (.., Some("null")) => Some(Vec::new()),
            _ => None,
        };
        let lists: Vec<Vec<Value>> = self.0.iter().map(listed).collect::<Option<_>>()?;
        (!lists.is_empty()).then(|| lists.concat())
    }

    /// Every type that it can have, with `integer` as `number`, if the schema says.
    pub fn types(&self) -> Option<Vec<&'a str>> {
        let mut types = Vec::new();
        for schema in &self.0 {
            match &schema["type"] {
                Value::String(kind) => types.push(kind.as_str()),
                Value::Array(kinds) => types.extend(kinds.iter().filter_map(Value::as_str)),
                _ => return None,
            }
        }
        let types = types
            .into_iter()
            .map(|kind| if kind == "integer" { "number" } else { kind });
        Some(types.collect()).filter(|types: &Vec<&str>| !types.is_empty())
    }
}
