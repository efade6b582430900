//! The page's files, under a policy that lets nothing else run or load.
//!
//! They hold no data, so they need no token. Everything that the page asks for does.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::Redirect;
use axum::routing::{MethodRouter, get};

use super::Setup;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'";

/// The path and the source of each module.
macro_rules! scripts {
    ($($name:ident),*) => {
        [$((
            concat!("/playground/", stringify!($name), ".js"),
            include_str!(concat!("web/", stringify!($name), ".js")),
        )),*]
    };
}

pub(super) fn router(setup: Setup) -> Router {
    let html = include_str!("web/page.html")
        .replace("{agent}", if setup.has_agent { "attached" } else { "pretend" })
        .replace("{token}", if setup.token_is_generated { "generated" } else { "set" });
    let router = Router::new()
        .route("/", get(Redirect::temporary("playground")))
        .route("/playground", file("text/html", html))
        .route("/playground/page.css", file("text/css", include_str!("web/page.css")));
    scripts![agent, answers, chat, conversation, dom, main, outputs, policy, scenes, stage, status, timeline]
        .into_iter()
        .fold(router, |router, (path, source)| router.route(path, file("text/javascript", source)))
}

fn file(media_type: &str, body: impl Into<String>) -> MethodRouter {
    let headers = [
        (CACHE_CONTROL, "no-store"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    get(([(CONTENT_TYPE, format!("{media_type}; charset=utf-8"))], headers, body.into()))
}
