//! The server that `probe` or `pin` is pointed at, and how to reach it.
//!
//! clap only collects text here, because its errors would repeat a value that may be a credential.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::header::{self, AUTHORIZATION};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::Era;
use super::client_credentials::GrantFlags;
use super::network::NetworkFlags;
use super::server::Destination;
use super::wire::{Endpoint, HttpTarget, StdioTarget};
use crate::audit::{Settings, Source};
use crate::config::parse;
use crate::net::forward_proxy::basic_authorization;
use crate::protocol::secrets::{is_secret_name, looks_like_key};
use crate::util::input;
use crate::util::shell::TOKEN_VARIABLE;

/// A shorter value would match ordinary words.
const SHORTEST_SECRET: usize = 8;

#[derive(clap::Args)]
pub struct TargetFlags {
    /// The server's MCP endpoint
    #[arg(required_unless_present = "command", conflicts_with = "command", value_hint = clap::ValueHint::Url)]
    url: Option<String>,
    /// A stdio server's program and its arguments
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Send this header to the server's origin (repeatable)
    #[arg(long, short = 'H', value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// Give the command this variable; without a value, as it is set here (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with = "url")]
    env: Vec<String>,
    /// The command's working directory [default: an empty one for probe, the current one for pin]
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    cwd: Option<PathBuf>,
    /// Speak only the revisions of this era [default: both]
    #[arg(long, value_enum, ignore_case = true)]
    era: Option<Era>,
    /// How long to wait for each answer
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse::positive_duration)]
    timeout: Duration,
    #[command(flatten)]
    network: NetworkFlags,
    #[command(flatten)]
    grant: GrantFlags,
}

pub struct Target {
    pub(super) destination: Destination,
    pub(super) era: Option<Era>,
    pub(super) timeout: Duration,
    /// The user's secrets, which must reach no output.
    pub(super) credentials: Vec<String>,
}

impl TargetFlags {
    /// Unless the user named another.
    pub fn in_current_directory(self) -> Self {
        Self { cwd: self.cwd.or(Some(".".into())), ..self }
    }

    /// The file that stands in place of a URL, if one does.
    pub fn saved_list(&self) -> Result<Option<PathBuf>> {
        let Some(text) = self.url.as_ref().filter(|text| !text.contains("://")) else { return Ok(None) };
        let path = PathBuf::from(text);
        let is_json = path.extension().is_some_and(|extension| extension == "json" || extension == "jsonl");
        if !is_json && !input::is_stdin(&path) && !path.exists() {
            return Ok(None);
        }
        let needs_server =
            !self.header.is_empty() || self.network.is_given() || self.grant.is_given() || self.era.is_some();
        ensure!(
            !needs_server,
            "--header, --era, --token-url and the --upstream flags need a server, and {} is a file",
            input::name(&path)
        );
        Ok(Some(path))
    }

    /// `other_origins` are where OAuth metadata may be read.
    pub async fn load(self, other_origins: Vec<Url>, settings: &Settings) -> Result<Target> {
        let era = self.era;
        let timeout = self.timeout;
        let (destination, credentials): (_, Vec<String>) = match &self.url {
            Some(url) => {
                let mut remote = self.remote(url, other_origins, settings)?;
                let mut credentials = Vec::new();
                let resource = settings.public_url.clone().unwrap_or_else(|| parse::bare(&remote.url));
                if let Some(grant) = self.grant.load(&resource)? {
                    let token = grant.token(&remote.client_for(&grant.url, timeout)?, timeout).await?;
                    remote.credentials.insert(AUTHORIZATION, format!("Bearer {token}").parse()?);
                    credentials.push(grant.secret);
                }
                credentials.extend(credentials_of(&remote));
                (Destination::Http(Arc::new(Endpoint::new(remote, timeout)?)), credentials)
            }
            None => {
                let local = self.local()?;
                let secret = local.environment.iter().filter(|(name, _)| is_secret_name(name));
                let credentials = secret.map(|(_, value)| value.to_string_lossy().into()).collect();
                (Destination::Stdio(local), credentials)
            }
        };
        let credentials = credentials.into_iter().filter(|value| value.len() >= SHORTEST_SECRET).collect();
        Ok(Target { destination, era, timeout, credentials })
    }

    fn remote(&self, url: &str, other_origins: Vec<Url>, settings: &Settings) -> Result<HttpTarget> {
        let written = parse::url(url).context("the server's URL (a command goes after `--`)")?;
        let mut headers = HeaderMap::new();
        let mut credentials = HeaderMap::new();
        for (number, line) in (1..).zip(&self.header) {
            let (name, value) = header(line).with_context(|| format!("--header number {number}"))?;
            let is_credential = settings.credential_headers.contains(&name) || is_secret_name(name.as_str());
            if is_credential {
                credentials.append(name, value);
            } else {
                headers.append(name, value);
            }
        }
        let has_own = credentials.contains_key(AUTHORIZATION) || basic_authorization(&written).is_some();
        ensure!(!has_own || !self.grant.is_given(), "--token-url gets a token, so give no other Authorization");
        if !credentials.contains_key(AUTHORIZATION)
            && let Some(value) = authorization(&written)?
        {
            credentials.insert(AUTHORIZATION, value);
        }
        let mut url = parse::bare(&written);
        url.set_query(written.query());
        Ok(HttpTarget { network: self.network.load(&url)?, url, headers, credentials, other_origins })
    }

    fn local(self) -> Result<StdioTarget> {
        if let Some(directory) = &self.cwd {
            ensure!(directory.is_dir(), "--cwd: {} is not a directory", directory.display());
        }
        let environment: BTreeMap<_, _> = self.env.iter().map(|text| variable(text)).collect::<Result<_>>()?;
        Ok(StdioTarget { command: self.command, environment, directory: self.cwd })
    }
}

impl Target {
    pub(super) fn name(&self) -> String {
        match &self.destination {
            Destination::Http(endpoint) => endpoint.remote.url.authority().to_owned(),
            Destination::Stdio(local) => local.name(),
        }
    }

    /// Tells the engine what it is about to see.
    pub(super) fn describe(&self, settings: &mut Settings) -> Result<()> {
        // The probe sees all of its own traffic.
        settings.replicated = false;
        settings.client_is_probe = true;
        match &self.destination {
            Destination::Http(endpoint) => {
                let url = parse::bare(&endpoint.remote.url);
                settings.endpoint = url.path().to_owned();
                settings.listener_tls = url.scheme() == "https";
                settings.public_url.get_or_insert_with(|| url.clone());
                settings.upstream_url = Some(url);
                settings.has_client_certificate = endpoint.remote.network.to_server.identity.is_some();
                settings.credential_headers.extend(endpoint.remote.credentials.keys().cloned());
            }
            Destination::Stdio(_) => {
                settings.source = Source::Stdio;
                // They are in no request, so the engine would not know them in the server's output.
                for secret in &self.credentials {
                    settings.add_secret(secret).context("--env: too long")?;
                }
            }
        }
        Ok(())
    }
}

/// Those in its credentials, and whatever looks like a key in its other headers and its URL.
fn credentials_of(remote: &HttpTarget) -> Vec<String> {
    let values = remote.credentials.values().filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
    let others = remote.headers.values().filter_map(|value| value.to_str().ok());
    let others = others.flat_map(|value| value.split([' ', ',', ';', '"']));
    let keys = others.chain(remote.url.path().split('/')).filter(|text| looks_like_key(text));
    let query = remote.url.query_pairs().map(|(_, value)| value.into_owned());
    values.chain(keys).map(str::to_owned).chain(query.filter(|text| looks_like_key(text))).collect()
}

fn header(line: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':').context("expected a name, a colon and a value, such as 'X-Tenant: 7'")?;
    let name = parse::header_name(name.trim())?;
    ensure!(name != header::CONTENT_LENGTH && name != header::TRANSFER_ENCODING, "{name} depends on each request");
    let is_unset = value.trim().is_empty() || value.trim().eq_ignore_ascii_case("bearer");
    ensure!(!is_unset, "{name} has no value; is a variable unset?");
    Ok((name, value.trim().parse().ok().context("the value holds a control character")?))
}

/// From the URL's user and password, else from the environment.
fn authorization(url: &Url) -> Result<Option<HeaderValue>> {
    if let Some(value) = basic_authorization(url) {
        return Ok(Some(value.parse()?));
    }
    let text = std::env::var_os(TOKEN_VARIABLE).unwrap_or_default();
    let text = text.to_string_lossy();
    let token = text.trim().trim_start_matches("Bearer ").trim();
    ensure!(token.bytes().all(|byte| byte.is_ascii_graphic()), "{TOKEN_VARIABLE} must be one word of ASCII");
    if token.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!("Bearer {token}").parse()?))
}

fn variable(text: &str) -> Result<(String, OsString)> {
    let (name, value) = match text.split_once('=') {
        Some((name, value)) => (name, Some(value.into())),
        None => (text, None),
    };
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_word && name.starts_with(|c: char| !c.is_ascii_digit()), "--env: expected NAME or NAME=VALUE");
    let value = value.or_else(|| std::env::var_os(name)).with_context(|| format!("--env: {name} is not set"))?;
    Ok((name.to_owned(), value))
}
