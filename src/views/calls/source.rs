//! Where `calls` and `show` read from: a running proxy or a data folder.

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;

use super::not_found;
use crate::output::{CallId, CallView, Order, Page, Query, Reader};
use crate::protocol::headers::Media;
use crate::util::input;
use crate::views::admin::{AdminClient, FetchError, Input};
use crate::views::filter::{self, Parameters};

pub enum CallSource {
    Proxy(Box<AdminClient>),
    Folder(Box<Reader>),
}

pub struct PageRequest<'a> {
    pub filters: &'a Parameters,
    pub order: Order,
    pub cursor: Option<u64>,
    pub limit: usize,
    pub is_full: bool,
}

impl CallSource {
    pub fn new(input: Input) -> Result<Self> {
        match input {
            Input::Proxy(client) => Ok(Self::Proxy(client)),
            Input::Folder(reader) => Ok(Self::Folder(reader)),
            Input::File(path) => {
                let state = if path.exists() { "is not a folder" } else { "does not exist" };
                bail!("{} {state}; give a proxy's admin URL, or the folder that --data-dir named", input::name(&path))
            }
        }
    }

    pub async fn page(&self, request: &PageRequest<'_>) -> Result<Page, FetchError> {
        let PageRequest { filters, order, cursor, limit, is_full } = *request;
        match self {
            Self::Folder(reader) => {
                let query =
                    filter::from_parameters(filters).map(|filter| Query { filter, order, cursor, limit, is_full });
                query.and_then(|query| reader.page(&query)).map_err(FetchError::Permanent)
            }
            Self::Proxy(client) => {
                let mut all = filters.clone();
                all.extend([("limit", limit.to_string()), ("full", is_full.to_string())]);
                match order {
                    Order::OldestFirst => all.push(("after", cursor.unwrap_or_default().to_string())),
                    Order::NewestFirst => all.extend(cursor.map(|cursor| ("before", cursor.to_string()))),
                }
                let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(all).finish();
                fetch(client, &format!("/api/calls?{query}")).await
            }
        }
    }

    pub async fn view(&self, id: CallId) -> Result<CallView> {
        match self {
            Self::Folder(reader) => reader.view(id)?.with_context(|| not_found(id)),
            Self::Proxy(client) => match fetch(client, &format!("/api/calls/{id}")).await {
                // If there is no record at all, that is what to say.
                Err(FetchError::NotFound(_)) => {
                    fetch::<Page>(client, "/api/calls?limit=1").await?;
                    bail!(not_found(id))
                }
                fetched => Ok(fetched?),
            },
        }
    }
}

async fn fetch<T: DeserializeOwned>(client: &AdminClient, route: &str) -> Result<T, FetchError> {
    let reply = client.get(route, Media::Json).await?;
    let json = client.body(reply).await.map_err(FetchError::Transient)?;
    serde_json::from_slice(&json).map_err(|error| {
        FetchError::Permanent(anyhow!(
            "{} gives no calls that this program can read: {}",
            client.url,
            input::json_mistake(&error)
        ))
    })
}
