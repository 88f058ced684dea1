use std::collections::BTreeMap;

use super::references::{Name, Verdicts};
use crate::findings::some_of;
use crate::report::Party;

pub const HELP: &str = "Rename one of the exports, or remove it from the stack that no longer owns it.";

pub fn check(uses: &Name<'_>, verdicts: &mut Verdicts) {
    let mut environments: BTreeMap<(&str, &str), Vec<&Party>> = BTreeMap::new();
    for &exporter in &uses.live {
        if let (Some(account), Some(region)) = (&exporter.account, &exporter.region) {
            environments.entry((account, region)).or_default().push(exporter);
        }
    }
    for ((account, region), exporters) in environments {
        for exporter in &exporters {
            let mut rivals = exporters.iter().filter(|other| are_different_stacks(exporter, other)).peekable();
            let Some(&&rival) = rivals.peek() else { continue };
            let others = some_of(rivals.map(|it| format!("{} ({}/{})", it.stack, it.repo, it.file)), ", ");
            let message =
                format!("{} exports `{}` in {account}/{region}, and so does {others}", exporter.stack, uses.name);
            verdicts.add(uses.name, exporter, Some(rival), message);
        }
    }
}

/// Two assemblies may hold the same stack. Within one, a stack and its nested stacks are different stacks.
fn are_different_stacks(a: &Party, b: &Party) -> bool {
    let is_one_family = (&a.repo, &a.assembly, &a.stack) == (&b.repo, &b.assembly, &b.stack);
    if is_one_family { a.file != b.file } else { a.stack_name != b.stack_name }
}
