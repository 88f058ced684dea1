//! The pages. Each answers one question, worst first, and works without JavaScript.

mod admin;
mod deploys;
mod drift;
mod exports;
mod findings;
mod jobs;
mod overview;
mod repos;
mod sign_in;

use axum::routing::{get, post};

use super::access::{Access, Routes};
use crate::store::Role;

pub fn add_to(routes: &mut Routes) {
    let [viewer, auditor, deployer, admin] =
        [Role::Viewer, Role::Auditor, Role::Deployer, Role::Admin].map(Access::Role);
    for (path, access, handler) in [
        ("/", Access::Read, get(overview::overview)),
        ("/unchecked", Access::Read, get(overview::unchecked)),
        ("/findings", Access::Read, get(findings::list)),
        ("/findings/{fingerprint}", Access::Read, get(findings::detail)),
        ("/exports", Access::Read, get(exports::list)),
        ("/repos", Access::Read, get(repos::list)),
        ("/repos/{repo}", Access::Read, get(repos::repository)),
        ("/repos/{repo}/scans", Access::Read, get(repos::scans)),
        ("/repos/{repo}/app", Access::Read, get(repos::app)),
        ("/repos/{repo}/stack", Access::Read, get(repos::stack)),
        ("/references", Access::Read, get(drift::references)),
        ("/drift", Access::Read, get(drift::matrix)),
        ("/drift", auditor, post(drift::start_pass)),
        ("/drift/compare", Access::Read, get(drift::choose)),
        ("/drift/{key}", Access::Read, get(drift::cell)),
        ("/drift/{key}/compare/{other}", Access::Read, get(drift::compare)),
        ("/deploys", Access::Read, get(deploys::list)),
        ("/deploys", deployer, post(deploys::request)),
        ("/deploys/{id}", Access::Read, get(deploys::page)),
        ("/deploys/{id}/{decision}", deployer, post(deploys::decide)),
        ("/freeze", admin, post(deploys::freeze)),
        ("/jobs", Access::Read, get(jobs::list)),
        ("/scans", auditor, post(jobs::scan_now)),
        ("/login", Access::Anyone, get(sign_in::form).post(sign_in::sign_in)),
        ("/setup", Access::Anyone, get(sign_in::setup_form).post(sign_in::set_up)),
        ("/logout", viewer, post(sign_in::sign_out)),
        ("/account", viewer, get(sign_in::account).post(sign_in::change_password)),
        ("/audit", auditor, get(admin::audit_log)),
        ("/admin", admin, get(admin::page).post(admin::change)),
    ] {
        routes.add(path, access, handler);
    }
}
