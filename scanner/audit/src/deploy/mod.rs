//! Decides whether a change to AWS may go ahead, and describes it. Nothing here talks to AWS.

mod effects;
mod gate;
mod grants;
mod image_build;
mod includes;
mod plan;
mod policy;
mod session_options;
mod shipment;

pub use effects::{Family, Loss, holds_data};
pub use gate::{Concern, Reason, Refusal, Ruling};
pub use image_build::ImageBuild;
pub use plan::{Change, ChangeSet, Plan, PlanSource, Step, StepState};
pub use policy::{Policy, partition};
pub use session_options::SessionOptions;
pub use shipment::{Cargo, Parcel, Shipment, Shipped, Store};
