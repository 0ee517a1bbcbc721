//! Gets an access token by OAuth's client-credentials grant.
//!
//! The user names the token endpoint. If it were discovered, the server under test would decide who gets the secret.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::Value;
use url::{Position, Url, form_urlencoded};

use crate::audit::Secrets;
use crate::config::parse;
use crate::net::{self, client::HttpClient};
use crate::output::Redacted;

const SECRET_VARIABLE: &str = "MCP_LOOKOUT_CLIENT_SECRET";
const LARGEST_ANSWER: usize = 1 << 20;
const QUOTED_CHARS: usize = 300;

#[derive(clap::Args)]
#[command(next_help_heading = "Getting a token by the client-credentials grant")]
pub struct GrantFlags {
    /// The authorization server's token endpoint. The secret is read from MCP_LOOKOUT_CLIENT_SECRET
    #[arg(long, value_name = "URL", requires = "client_id", conflicts_with = "command")]
    token_url: Option<String>,
    /// The OAuth client's id
    #[arg(long, value_name = "ID", requires = "token_url")]
    client_id: Option<String>,
    /// A scope to ask for (repeatable)
    #[arg(long, requires = "token_url")]
    scope: Vec<String>,
    /// One more parameter, such as an audience; an empty value leaves one out, such as `resource=` (repeatable)
    #[arg(long, value_name = "NAME=VALUE", requires = "token_url")]
    token_param: Vec<String>,
}

pub struct Grant {
    pub url: Url,
    client_id: String,
    pub secret: String,
    parameters: BTreeMap<String, String>,
}

#[derive(Clone, Copy)]
enum ClientAuthentication {
    Basic,
    InBody,
}

impl GrantFlags {
    pub fn is_given(&self) -> bool {
        self.token_url.is_some()
    }

    /// `resource` is the MCP endpoint as clients know it.
    pub fn load(&self, resource: &Url) -> Result<Option<Grant>> {
        let (Some(url), Some(client_id)) = (&self.token_url, &self.client_id) else { return Ok(None) };
        let url = parse::url(url).context("--token-url")?;
        let is_local = url.host_str().is_some_and(net::is_loopback);
        ensure!(
            url.scheme() == "https" || is_local || resource.scheme() == "http",
            "--token-url: the secret for an https server is not sent in clear text; use https://"
        );
        let secret = std::env::var(SECRET_VARIABLE).unwrap_or_default().trim().to_owned();
        ensure!(!secret.is_empty(), "--token-url needs the client's secret in {SECRET_VARIABLE}, which is not set");
        ensure!(!client_id.trim().is_empty(), "--client-id is empty; is a variable unset?");

        let usual =
            [("grant_type", "client_credentials"), ("resource", resource.as_str()), ("scope", &self.scope.join(" "))];
        let mut parameters = BTreeMap::from(usual.map(|(name, value)| (name.to_owned(), value.to_owned())));
        for text in &self.token_param {
            let (name, value) = text.split_once('=').context("--token-param: expected NAME=VALUE")?;
            parameters.insert(name.to_owned(), value.to_owned());
        }
        parameters.retain(|_, value| !value.is_empty());
        Ok(Some(Grant { url, client_id: client_id.trim().to_owned(), secret, parameters }))
    }
}

impl Grant {
    pub async fn token(&self, client: &HttpClient, timeout: Duration) -> Result<String> {
        let asked = tokio::time::timeout(timeout, self.ask_both_ways(client)).await;
        let token = asked.unwrap_or_else(|_| Err(anyhow!("no answer came in time")));
        token.with_context(|| format!("cannot get a token from {}", parse::bare(&self.url)))
    }

    async fn ask_both_ways(&self, client: &HttpClient) -> Result<String> {
        let (mut status, mut answer) = self.ask(client, ClientAuthentication::Basic).await?;
        // OAuth requires Basic of every server, yet some register each client for one way alone.
        let doubts_client = answer["error"] == "invalid_client" || answer["error"] == "invalid_request";
        if status == StatusCode::UNAUTHORIZED || doubts_client {
            (status, answer) = self.ask(client, ClientAuthentication::InBody).await?;
        }
        if !status.is_success() || answer["error"].is_string() {
            bail!("it answered {status}{}", self.reason(&answer));
        }
        let token = answer["access_token"].as_str().filter(|token| !token.is_empty());
        let token = token.context("its answer is no JSON with an access_token; is this the token endpoint?")?;
        let is_bearer = answer["token_type"].as_str().is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
        ensure!(is_bearer, "its token_type is not Bearer");
        ensure!(token.bytes().all(|byte| byte.is_ascii_graphic()), "its access_token is not one word of ASCII");
        Ok(token.to_owned())
    }

    /// The answer is null where it is not JSON.
    async fn ask(&self, client: &HttpClient, way: ClientAuthentication) -> Result<(StatusCode, Value)> {
        let mut headers = HeaderMap::from_iter([
            (CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded")),
            (ACCEPT, HeaderValue::from_static("application/json")),
        ]);
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(&self.parameters);
        match way {
            ClientAuthentication::Basic => {
                headers.insert(AUTHORIZATION, format!("Basic {}", self.basic()).parse()?);
            }
            ClientAuthentication::InBody => {
                form.append_pair("client_id", &self.client_id).append_pair("client_secret", &self.secret);
            }
        }
        let target = &self.url[Position::BeforePath..Position::AfterQuery];
        let mut response = client.send(Method::POST, target, headers, form.finish().into()).await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            ensure!(body.len() <= LARGEST_ANSWER, "its answer is over 1 MiB");
        }
        Ok((response.status, serde_json::from_slice(&body).unwrap_or_default()))
    }

    /// RFC 6749 has both parts form-encoded first.
    fn basic(&self) -> String {
        let encoded = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
        BASE64_STANDARD.encode(format!("{}:{}", encoded(&self.client_id), encoded(&self.secret)))
    }

    /// The server's own words, which may repeat what it was sent.
    fn reason(&self, answer: &Value) -> String {
        let mut secrets = Secrets::default();
        secrets.add(&self.secret);
        secrets.add(&self.basic());
        let words = ["error", "error_description"].into_iter().filter_map(|key| answer[key].as_str());
        words.map(|text| format!(": {}", Redacted::new(text, &secrets, QUOTED_CHARS))).collect()
    }
}
