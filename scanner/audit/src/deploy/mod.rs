//! Decides whether a change to AWS may go ahead, and describes it. Nothing here talks to AWS.

mod effects;
mod gate;
mod grants;
mod plan;
mod policy;
mod shipment;

pub use effects::{Family, Loss, holds_data};
pub use gate::{Concern, Reason, Refusal, Ruling};
pub use plan::{Change, ChangeSet, Plan, PlanSource, Step, StepState};
pub use policy::{Policy, partition};
pub use shipment::{Cargo, Parcel, Shipment, Shipped, Store};
