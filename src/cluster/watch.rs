//! Follows one object until it is as wanted, through broken watches and restarts of the server.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::handle::query;
use super::transport::Call;
use super::{ApiError, Handle};
use crate::object::{Json, meta};

/// A connection that died silently holds a wait up no longer than this.
const WATCH_LASTS: Duration = Duration::from_secs(30);
const REWATCH_AFTER: Duration = Duration::from_millis(500);
const MAX_EVENT_BYTES: usize = 32 << 20;

impl Handle<'_> {
    /// Keeps `latest` current until `is_settled` accepts it. Returns false if the deadline comes first.
    pub async fn follow(
        &self,
        latest: &mut Option<Json>,
        deadline: Instant,
        is_settled: impl Fn(Option<&Json>) -> bool,
    ) -> Result<bool, ApiError> {
        let follow = async {
            while !is_settled(latest.as_ref()) {
                let _ = tokio::time::timeout(WATCH_LASTS, self.watch(latest, &is_settled)).await;
                if is_settled(latest.as_ref()) {
                    break;
                }
                tokio::time::sleep(REWATCH_AFTER).await;
                match self.get().await {
                    Err(error) if error.is_transient() => log::warn!("{}: the server is away; still waiting", self.id),
                    fresh => *latest = fresh?,
                }
            }
            Ok(true)
        };
        self.cluster.transport.stoppable(timeout_at(deadline, follow)).await?.unwrap_or(Ok(false))
    }

    /// Ends at any fault. The caller then reads the object, which also serves those who may not watch.
    async fn watch(&self, latest: &mut Option<Json>, is_settled: &impl Fn(Option<&Json>) -> bool) -> Option<()> {
        let name = self.id.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let selector = format!("metadata.name={name}");
        let since = latest.as_ref().map(|object| meta(object, "resourceVersion"));
        let url = self.collection_url()
            + &query(&[("watch", Some("true")), ("fieldSelector", Some(&selector)), ("resourceVersion", since)]);
        let response = self.cluster.transport.open(&Call::get(url)).await.ok().filter(|it| it.status().is_success())?;
        let bytes = StreamReader::new(response.into_body().into_data_stream().map_err(std::io::Error::other));
        let mut lines = FramedRead::new(bytes, LinesCodec::new_with_max_length(MAX_EVENT_BYTES));
        while !is_settled(latest.as_ref()) {
            let mut event: Json = serde_json::from_str(&lines.next().await?.ok()?).ok()?;
            *latest = match event["type"].as_str()? {
                "ADDED" | "MODIFIED" => Some(event["object"].take()),
                "DELETED" => None,
                _ => return None,
            };
        }
        Some(())
    }
}
