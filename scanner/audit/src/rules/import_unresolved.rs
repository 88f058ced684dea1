use crate::live::Target;
use crate::live::links::Link;
use crate::live::verdicts::{Case, Verdicts};
use crate::report::{Origin, may_equal};

pub const HELP: &str = "Correct the name, or add the output to the stack that should provide it.";

pub fn check(case: &Case<'_>, verdicts: &mut Verdicts<'_>) {
    let world = case.world;
    let unplaced: Vec<_> = world
        .fleet
        .exports
        .iter()
        .filter(|it| matches!(it.by.origin, Origin::Handwritten | Origin::Unverified))
        .collect();
    let with_unnamed: Vec<_> =
        world.fleet.stacks.iter().filter(|it| !it.declared().links.unnamed_exports.is_empty()).collect();
    for it in case.compared(verdicts) {
        // A cross-region export's writer may be in a region that is not read.
        let is_needed = |read: &&Link| !read.is_conditional && !matches!(read.target, Target::Parameter { .. });
        for read in
            it.stack.declared().links.reads.iter().filter(is_needed).filter(|read| world.producer_of(read).is_none())
        {
            let export = if let Target::Export { name } = &read.target { Some(name.clone()) } else { None };
            let (Ok(own), key) = (world.place(&it.stack.account, &it.stack.region), it.stack.key().unwrap_or_default())
            else {
                continue;
            };
            if export.is_some() && unplaced.iter().any(|it| it.name == export) {
                continue;
            }
            let unnamed = with_unnamed.iter().filter(|it| {
                export.is_some() && may_equal(&it.account, &read.account) && may_equal(&it.region, &read.region)
            });
            let doubt = match world.place(&read.account, &read.region) {
                Ok(place) => {
                    let mut apps = world
                        .suspects(&place.environment.account, true)
                        .into_iter()
                        .chain(unnamed.map(|it| it.whereabouts()));
                    apps.next().map(|app| format!("it may come from {app}"))
                }
                Err(cause) => Some(cause),
            };
            if let Some(doubt) = doubt {
                verdicts.withhold(
                    own.environment,
                    key.2,
                    format!("nothing is known to provide {}, but {doubt}", read.target),
                );
                continue;
            }
            let message =
                format!("{} reads {}, which neither AWS nor any app provides", it.stack.located(), read.target);
            let finding = verdicts.add(it.stack, &read.target.to_string(), message);
            (finding.file, finding.line, finding.export) = (read.file.clone(), read.line, export);
        }
    }
}
