//! How the create infos of two pipelines differ.

use serde_json::Value;

/// The state that Mesa's drivers program into registers, and keep out of the shaders that they report.
const FIXED_FUNCTION: [&str; 9] = [
    "basePipeline",
    "colorBlendState.blendConstants",
    "depthStencilState.",
    "rasterizationState.cullMode",
    "rasterizationState.depthBias",
    "rasterizationState.frontFace",
    "rasterizationState.lineWidth",
    "viewportState.scissors",
    "viewportState.viewports",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Difference {
    /// Such as `colorBlendState.attachments.0.blendEnable`.
    pub field: String,
    /// The twin's value. For fixed-function state it is left out, so that all values count as one.
    value: Option<String>,
}

impl Difference {
    pub fn is_fixed_function(&self) -> bool {
        self.value.is_none()
    }
}

pub(super) fn have_same_stages(one: &Value, other: &Value) -> bool {
    ["stage", "stages"]
        .iter()
        .all(|name| one[name] == other[name])
}

pub(super) fn differences(original: &Value, twin: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(original, twin, &mut String::new(), &mut found);
    found
}

/// `path` leads to both values. The JSON parser has limited their depth.
fn compare(original: &Value, twin: &Value, path: &mut String, found: &mut Vec<Difference>) {
    let mut compare_part = |name: &str, original: &Value, twin: &Value| {
        if original != twin {
            let length = path.len();
            path.extend(["."].into_iter().filter(|_| length > 0).chain([name]));
            compare(original, twin, path, found);
            path.truncate(length);
        }
    };
    match (original, twin) {
        (Value::Object(old), Value::Object(new)) => {
            let added = new.keys().filter(|name| !old.contains_key(*name));
            for name in old.keys().chain(added) {
                compare_part(name, &original[name], &twin[name]);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare_part(&index.to_string(), old, new);
            }
        }
        _ => {
            let is_listed = FIXED_FUNCTION.iter().any(|start| path.starts_with(start));
            // Flags and extensions can say anything.
            let is_fixed_function = is_listed && !path.contains("flags") && !path.contains("pNext");
            found.push(Difference {
                field: path.clone(),
                value: (!is_fixed_function).then(|| twin.to_string()),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_field_that_differs_is_named() {
        let original = json!({"a": [{"b": 1}, 2], "gone": 1, "depthStencilState": {"flags": 0, "depthCompareOp": 1}});
        let twin = json!({"a": [{"b": 3}, 2], "new": [], "depthStencilState": {"flags": 1, "depthCompareOp": 2}});
        let found = differences(&original, &twin);
        let found: Vec<_> = found
            .iter()
            .map(|one| (one.field.as_str(), one.is_fixed_function()))
            .collect();
        assert_eq!(
            found,
            [
                ("a.0.b", false),
                ("depthStencilState.depthCompareOp", true),
                ("depthStencilState.flags", false),
                ("gone", false),
                ("new", false),
            ]
        );
    }
}
