//! The tags and parameter values of a stack, which a deploy sets beside its template.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Difference;

/// What AWS returns for a parameter with `NoEcho`.
const HIDDEN: &str = "****";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StackSettings {
    pub tags: BTreeMap<String, String>,
    pub parameters: BTreeMap<String, String>,
}

impl StackSettings {
    /// Any secret among the values is concealed.
    pub fn new(
        tags: impl IntoIterator<Item = (String, String)>,
        parameters: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let concealed = |(name, value): (String, String)| {
            let value = if value == HIDDEN { value } else { crate::redact_property(&name, &value, "") };
            (name, value)
        };
        Self {
            tags: tags.into_iter().map(concealed).collect(),
            parameters: parameters.into_iter().map(concealed).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tags.is_empty() && self.parameters.is_empty()
    }

    /// Only what the code sets is compared. A pipeline may add tags and parameters of its own.
    pub(crate) fn differences_from(&self, deployed: &Self) -> Vec<Difference> {
        let hidden = self.hidden_in(deployed);
        let parameters = self.parameters.iter().filter(|(name, _)| !hidden.contains(name));
        let parameters =
            parameters.map(|(name, value)| ("ParameterValues", name, value, deployed.parameters.get(name)));
        let tags = self.tags.iter().map(|(name, value)| ("Tags", name, value, deployed.tags.get(name)));
        let differing = tags.chain(parameters).filter(|(_, _, expected, actual)| Some(*expected) != *actual);
        let difference = |(section, name, expected, actual): (&str, &String, &String, Option<&String>)| Difference {
            path: vec![section.to_owned(), name.clone()],
            expected: Some(expected.as_str().into()),
            actual: actual.map(|value| value.as_str().into()),
            ..Difference::default()
        };
        differing.map(difference).collect()
    }

    /// The parameters that the code sets and whose deployed values AWS does not show.
    pub(crate) fn hidden_in(&self, deployed: &Self) -> Vec<&String> {
        self.parameters
            .keys()
            .filter(|name| deployed.parameters.get(*name).is_some_and(|value| value == HIDDEN))
            .collect()
    }
}
