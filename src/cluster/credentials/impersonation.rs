//! The headers that ask the server to act as another user.

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::cluster::kubeconfig::User;

/// What the key of an extra, such as `example.com/team`, must escape to stand in a header's name.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn headers(user: &User) -> Result<HeaderMap, String> {
    let mut pairs = Vec::new();
    pairs.extend(user.as_user.iter().map(|name| ("user".to_owned(), name)));
    pairs.extend(user.as_uid.iter().map(|uid| ("uid".to_owned(), uid)));
    pairs.extend(user.as_groups.iter().map(|group| ("group".to_owned(), group)));
    for (key, values) in &user.as_user_extra {
        pairs.extend(values.iter().map(|value| (format!("extra-{}", utf8_percent_encode(key, ESCAPED)), value)));
    }
    if user.as_user.is_none() && !pairs.is_empty() {
        return Err(
            "The kubeconfig's user has as-uid, as-groups or as-user-extra without `as`. Add the user's name".into()
        );
    }
    let mut headers = HeaderMap::new();
    for (part, value) in pairs {
        let header = HeaderName::try_from(format!("impersonate-{part}")).ok().zip(HeaderValue::try_from(value).ok());
        let added = header.and_then(|(name, value)| headers.try_append(name, value).ok());
        added.ok_or(format!("The {part} to impersonate cannot be sent in a header. Remove its control characters"))?;
    }
    Ok(headers)
}
