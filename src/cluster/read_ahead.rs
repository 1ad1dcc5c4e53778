//! Answers a run of reads in one collection from a list of it, which costs the server a fraction of as many GETs.
//!
//! Terraform asks for one object at a time and never says how many will follow. So each read earns an allowance of
//! listed bytes, and a collection full of other people's objects is listed no further than our own reads pay for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Collected, LengthLimitError, Limited};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::OwnedMutexGuard;

use super::handle::{query, with_type};
use super::transport::{Call, warnings};
use super::{ApiError, Handle};
use crate::kinds::definitions::is_crd;
use crate::object::Json;

/// Terraform's first wave of reads, which runs at once and so has nothing to gain.
const READS_BEFORE_LISTING: usize = 10;
const BYTES_EARNED_PER_READ: usize = 16 << 10;
/// How many times the allowance one page may take. It is cut off there, and the next has that many times fewer items.
const OVERDRAFT: usize = 4;
/// Small, since nothing is known yet of the objects' size.
const FIRST_PAGE_ITEMS: usize = 100;
const MAX_PAGE_ITEMS: usize = 500;
const USUAL_PAGE_BYTES: usize = 1 << 20;
const MAX_PAGE_BYTES: usize = 4 << 20;
/// Helm's records are large, and most of the Secrets in many a namespace.
const NOT_HELM_RECORDS: &str = "type!=helm.sh/release.v1";
/// Other reads wait for a page, so a slow one is given up.
const PAGE_TIMEOUT: Duration = Duration::from_secs(3);
const LISTING_LASTS: Duration = Duration::from_secs(30);

/// How old the answer to a read may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Age {
    Current,
    /// Up to half a minute. Only for the reads that a plan starts from, before which this run has written nothing.
    Recent,
}

/// By the collection's URL.
#[derive(Default)]
pub(super) struct Listings(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Listing>>>>);

#[derive(Default)]
struct Listing {
    reads: usize,
    /// The reads that are known to come.
    foreseen: usize,
    started: Option<Instant>,
    progress: Progress,
    bytes: usize,
    /// By name. Unparsed, since that is a tenth of the memory and most may never be asked for.
    unread: HashMap<String, Box<RawValue>>,
}

#[derive(Default)]
enum Progress {
    #[default]
    NotStarted,
    Partial(Cursor),
    Complete,
    /// Not allowed, or too slow. Whatever is really wrong, a GET will tell.
    Abandoned,
}

/// Where the next page starts. Pages come in the order of names.
#[derive(Clone, Debug, Default, PartialEq)]
struct Cursor {
    after: String,
    token: String,
    items: usize,
}

enum Miss {
    TooLarge,
    Failed,
}

#[derive(Deserialize)]
struct Page {
    metadata: Metadata,
    items: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    r#continue: String,
}

impl Handle<'_> {
    /// An object that a list lacks is still asked for, so only a GET ever says that it is gone.
    pub async fn read(&self, age: Age) -> Result<Option<Json>, ApiError> {
        // A list of definitions is as slow as getting them.
        if age == Age::Recent
            && !is_crd(&self.id.kind)
            && let Some(listed) = self.cluster.transport.stoppable(self.take_listed()).await?
        {
            return Ok(Some(listed));
        }
        self.get().await
    }

    /// Lets the allowance of a read be spent before the read is made.
    pub async fn foresee_read(&self) {
        self.listing().await.foreseen += 1;
    }

    async fn listing(&self) -> OwnedMutexGuard<Listing> {
        let all = &self.cluster.listings.0;
        let slot = all.lock().unwrap_or_else(PoisonError::into_inner).entry(self.collection_url()).or_default().clone();
        slot.lock_owned().await
    }

    async fn take_listed(&self) -> Option<Json> {
        let mut listing = self.listing().await;
        listing.count_read();
        while let Some(cursor) = listing.next_page_for(&self.id.name) {
            self.cluster.transport.log_in().await.ok()?;
            listing.started.get_or_insert_with(Instant::now);
            let page = tokio::time::timeout(PAGE_TIMEOUT, self.fetch_page(&cursor, listing.page_limit())).await;
            listing.progress = match page.unwrap_or(Err(Miss::Failed)) {
                Ok(page) => listing.absorb(&page).unwrap_or(Progress::Abandoned),
                Err(Miss::TooLarge) => listing.shrink(cursor),
                Err(Miss::Failed) => Progress::Abandoned,
            };
        }
        let listed = listing.unread.remove(&self.id.name)?;
        drop(listing);
        with_type(serde_json::from_str(listed.get()).ok()?, &self.endpoint, &self.id.kind)
    }

    /// Tried once, since the GETs that it stands in for have their own retries.
    async fn fetch_page(&self, cursor: &Cursor, max_bytes: usize) -> Result<bytes::Bytes, Miss> {
        let options = query(&[
            ("limit", Some(&cursor.items.to_string())),
            ("continue", Some(&cursor.token)),
            ("fieldSelector", self.id.kind.rules().is_secret.then_some(NOT_HELM_RECORDS)),
        ]);
        let response = self.cluster.transport.open(&Call::get(self.collection_url() + &options)).await;
        let response = response.ok().filter(|it| it.status().is_success()).ok_or(Miss::Failed)?;
        self.note_warnings(warnings(response.headers()));
        let body = Limited::new(response.into_body(), max_bytes).collect().await;
        body.map(Collected::to_bytes)
            .map_err(|error| if error.is::<LengthLimitError>() { Miss::TooLarge } else { Miss::Failed })
    }
}

impl Listing {
    fn count_read(&mut self) {
        if self.started.is_some_and(|at| at.elapsed() > LISTING_LASTS) {
            let progress = match self.progress {
                Progress::Abandoned => Progress::Abandoned,
                _ => Progress::NotStarted,
            };
            *self = Self { progress, ..Self::default() };
        }
        self.reads += 1;
    }

    fn all_reads(&self) -> usize {
        self.reads.max(self.foreseen)
    }

    /// The next page, if that is paid for and may hold `name`.
    fn next_page_for(&self, name: &str) -> Option<Cursor> {
        let reads = self.all_reads();
        match &self.progress {
            Progress::NotStarted if reads > READS_BEFORE_LISTING => {
                Some(Cursor { items: reads.clamp(FIRST_PAGE_ITEMS, MAX_PAGE_ITEMS), ..Cursor::default() })
            }
            Progress::Partial(cursor)
                if name > cursor.after.as_str() && self.bytes <= reads * BYTES_EARNED_PER_READ =>
            {
                Some(cursor.clone())
            }
            _ => None,
        }
    }

    fn page_limit(&self) -> usize {
        (self.all_reads() * BYTES_EARNED_PER_READ * OVERDRAFT).min(MAX_PAGE_BYTES)
    }

    fn shrink(&mut self, cursor: Cursor) -> Progress {
        self.bytes += self.page_limit();
        match cursor.items / OVERDRAFT {
            items if items < READS_BEFORE_LISTING => Progress::Abandoned,
            items => Progress::Partial(Cursor { items, ..cursor }),
        }
    }

    /// None if the reply is no list, or an empty page that would lead nowhere.
    fn absorb(&mut self, reply: &[u8]) -> Option<Progress> {
        let Page { metadata, items } = serde_json::from_slice(reply).ok()?;
        let item_bytes = reply.len().checked_div(items.len())?;
        self.bytes += reply.len();
        let mut last_name = String::new();
        for item in items {
            last_name = serde_json::from_str::<Item>(item.get()).ok()?.metadata.name;
            self.unread.insert(last_name.clone(), item);
        }
        let items = (USUAL_PAGE_BYTES / item_bytes).clamp(1, MAX_PAGE_ITEMS);
        let token = metadata.r#continue;
        Some(if token.is_empty() {
            Progress::Complete
        } else {
            Progress::Partial(Cursor { after: last_name, token, items })
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn after_page(name: &str, bytes: usize) -> Listing {
        let item = json!({"metadata": {"name": name}, "data": "x".repeat(bytes)});
        let mut listing = Listing { reads: 11, started: Some(Instant::now()), ..Listing::default() };
        let page = json!({"metadata": {"continue": "more"}, "items": [item]});
        listing.progress = listing.absorb(page.to_string().as_bytes()).unwrap();
        listing
    }

    #[test]
    fn the_next_page_is_fetched_only_for_a_later_name() {
        let listing = after_page("m", 10);
        assert_eq!(listing.next_page_for("z"), Some(Cursor { after: "m".into(), token: "more".into(), items: 500 }));
        assert_eq!([listing.next_page_for("a"), listing.next_page_for("m")], [None, None]);
    }

    #[test]
    fn a_large_page_is_paid_for_before_the_next() {
        let mut listing = after_page("m", 20 * BYTES_EARNED_PER_READ);
        assert_eq!(listing.next_page_for("z"), None);
        (0..10).for_each(|_| listing.count_read());
        assert_eq!(listing.next_page_for("z").map(|it| it.items), Some(3));
    }

    #[test]
    fn a_page_that_was_cut_off_is_paid_for_and_tried_smaller() {
        let mut listing = Listing { reads: 11, ..Listing::default() };
        listing.progress = listing.shrink(listing.next_page_for("a").unwrap());
        assert_eq!(listing.next_page_for("a"), None);
        listing.reads *= OVERDRAFT;
        let smaller = listing.next_page_for("a").unwrap();
        assert_eq!(smaller.items, 25);
        assert!(matches!(listing.shrink(smaller), Progress::Abandoned));
    }

    #[test]
    fn an_old_listing_answers_nothing() {
        let mut listing = after_page("m", 10);
        listing.count_read();
        assert!(listing.unread.contains_key("m"));
        listing.started = Instant::now().checked_sub(LISTING_LASTS * 2);
        listing.count_read();
        assert!(listing.unread.is_empty());
    }
}
