//! The status page, as far as it can be judged without a browser.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::support::*;

#[tokio::test]
async fn the_status_pages_policy_admits_only_its_own_script_and_style() {
    let demo = Demo::start().await;
    let page = send(get(&demo.told("Status page"))).await;
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none';"));
    for (kind, opening) in [("script", r#"<script type="module">"#), ("style", "<style>")] {
        let (inline, _) = page.text().split_once(opening).unwrap().1.split_once(&format!("</{kind}>")).unwrap();
        let hash = BASE64_STANDARD.encode(Sha256::digest(inline.replace("\r\n", "\n")));
        assert!(policy.contains(&format!("{kind}-src 'sha256-{hash}';")), "{policy}");
    }
}
