use std::sync::LazyLock;

use regex::Regex;

use crate::Options;
use crate::assembly::Assembly;
use crate::findings::Findings;

pub const HELP: &str = "If this destination is yours, add it to `allowed_destinations` under [checks] in cdkfleet.toml. \
    Otherwise do not deploy.";

static BOOTSTRAP_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let account = r"([0-9]{1,12}|\$\{AWS::AccountId\})";
    let region = r"(?:[a-z]+(?:-[a-z]+)+(?:-[0-9]+)?|\$\{AWS::Region\})";
    Regex::new(&format!("^(?:cdk-[A-Za-z0-9_-]+|cdkd(?:-container)?)-assets-{account}-{region}$"))
        .expect("a valid pattern")
});

pub fn check(assembly: &Assembly, options: &Options<'_>, findings: &mut Findings<'_>) {
    for asset in &assembly.assets {
        let stores = asset.destinations.iter().flat_map(|destination| destination.stores());
        for store in stores.filter(|store| !options.allowed_destinations.is_match(&store.value)) {
            let fault = match BOOTSTRAP_NAME.captures(store) {
                None => "is not named like a CDK bootstrap bucket or repository".to_owned(),
                Some(name) => match assembly.other_account(&asset.site, &name[1]) {
                    Some(own) => format!("is named for account {}, while the stack is in {own}", &name[1]),
                    None => continue,
                },
            };
            findings.add_once(
                &asset.site.at(store.span),
                store,
                format!("Assets are published to `{store}`, which {fault}"),
            );
        }
    }
}
