//! Where a request for a file may go.
//!
//! An origin that the settings do not name must have one of a few names, and a certificate for it. So no
//! webhook, redirect or DNS answer can turn a request on a private service.

use lull_channels::Hosts;
use reqwest::Url;

use crate::Error;

/// An address that a webhook or the provider's API gave. It may be sent a credential.
pub(crate) fn first(hosts: &Hosts<'_>, url: &str) -> Result<Url, Error> {
    admit(hosts, url.parse().map_err(|_| malformed())?, &[])
}

/// Where a redirect leads.
pub(crate) fn next(hosts: &Hosts<'_>, from: &Url, location: &str) -> Result<Url, Error> {
    let mut url = from.join(location).map_err(|_| malformed())?;
    // These would be sent as a credential.
    url.set_username("").and(url.set_password(None)).map_err(|()| malformed())?;
    admit(hosts, url, hosts.storage)
}

fn admit(hosts: &Hosts<'_>, url: Url, more: &[&str]) -> Result<Url, Error> {
    let is_set = hosts.set.iter().any(|set| Url::parse(set).is_ok_and(|set| set.origin() == url.origin()));
    let secure = url.domain().filter(|_| url.scheme() == "https" && url.port().is_none());
    let is_listed = secure.is_some_and(|host| hosts.own.iter().chain(more).any(|name| covers(name, host)));
    if is_set || is_listed { Ok(url) } else { Err(Error::Foreign(url.origin().ascii_serialization())) }
}

fn covers(name: &str, host: &str) -> bool {
    let mut labels = host.rsplit('.');
    name.rsplit('.').all(|wanted| labels.next().is_some_and(|label| wanted == "*" || wanted == label))
}

fn malformed() -> Error {
    Error::Provider("its address is not a web address".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts() -> Hosts<'static> {
        Hosts { set: vec!["http://desk:3000/api"], own: &["files.example"], storage: &["s3.*.cloud.example"] }
    }

    fn redirect(location: &str) -> Option<String> {
        next(&hosts(), &"http://me:pw@desk:3000/a/b".parse().unwrap(), location).ok().map(Url::into)
    }

    #[test]
    fn a_set_origin_and_the_providers_names_are_admitted() {
        for url in ["http://desk:3000/x", "https://files.example:443/x", "https://EU.Files.example/x"] {
            assert!(first(&hosts(), url).is_ok() && redirect(url).is_some(), "{url}");
        }
    }

    #[test]
    fn storage_is_reached_only_by_a_redirect() {
        let url = "https://bucket.s3.eu-1.cloud.example/x";
        assert!(first(&hosts(), url).is_err() && redirect(url).is_some());
    }

    #[test]
    fn a_redirect_keeps_no_password() {
        assert_eq!(redirect("c").unwrap(), "http://desk:3000/a/c");
        assert_eq!(redirect("https://me:pw@files.example/").unwrap(), "https://files.example/");
    }

    #[test]
    fn nothing_else_is_admitted() {
        for url in [
            "http://desk:3001/",
            "https://desk:3000/",
            "http://desk:3000.other.example/",
            "http://files.example/",
            "https://files.example:8443/",
            "https://myfiles.example/",
            "https://example/",
            "https://files.example.other.example/",
            "https://files.example@other.example/",
            "https://other.example\\@files.example/",
            "https://other.example/#.files.example",
            "https://vm.eu-1.cloud.example/",
            "https://localhost/",
            "https://127.0.0.1/",
            "https://2130706433/",
            "https://10.0.0.1/",
            "https://[::1]/",
            "//other.example/",
            "file:///tmp/x",
            "data:text/plain,x",
        ] {
            assert!(first(&hosts(), url).is_err() && redirect(url).is_none(), "{url}");
        }
    }
}
