//! Takes OTLP over HTTP without decoding it. Protobuf holds text as it is, which is enough to search.

use std::sync::Arc;

use http_body_util::BodyExt;
use parking_lot::Mutex;

use super::{Upstream, response, whole};

pub struct Collector {
    pub url: String,
    /// Each request's path and body.
    requests: Arc<Mutex<Vec<(String, String)>>>,
    _server: Upstream,
}

impl Collector {
    pub async fn start() -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let kept = requests.clone();
        let server = Upstream::start(move |request| {
            let kept = kept.clone();
            async move {
                let path = request.uri().path().to_owned();
                let body = request.into_body().collect().await.unwrap().to_bytes();
                kept.lock().push((path, String::from_utf8_lossy(&body).into_owned()));
                response(200, whole(""))
            }
        })
        .await;
        Self { url: format!("http://{}", server.address), requests, _server: server }
    }

    pub fn received(&self, path: &str) -> String {
        self.requests.lock().iter().filter(|(own, _)| own == path).map(|(_, body)| body.as_str()).collect()
    }
}
