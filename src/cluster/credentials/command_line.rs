//! Writes an exec plugin's command so that it can be pasted into a shell, less the secrets in it.

use itertools::Itertools;

use crate::cluster::kubeconfig::Plugin;

pub const HIDDEN: &str = "(hidden)";
/// A flag or an assignment holds a secret if its name ends in one of these.
const SECRET_NAMES: [&str; 12] = [
    "secret",
    "password",
    "passwd",
    "pass",
    "passphrase",
    "token",
    "key",
    "credential",
    "credentials",
    "jwt",
    "pin",
    "-p",
];
/// Variables are where secrets usually go, so a value is shown only if its name ends in one of these.
const PLAIN_VARIABLES: [&str; 16] = [
    "profile",
    "region",
    "zone",
    "project",
    "cluster",
    "name",
    "arn",
    "file",
    "dir",
    "path",
    "home",
    "endpoints",
    "output",
    "method",
    "client_id",
    "tenant_id",
];

pub fn for_shell(plugin: &Plugin) -> String {
    let quote = |word: &str| shlex::try_quote(word).map_or_else(|_| HIDDEN.into(), |word| word.into_owned());
    let variables = plugin.env.iter().map(|variable| {
        let is_plain = ends_in(&variable.name, &PLAIN_VARIABLES);
        format!("{}={}", variable.name, quote(if is_plain { &variable.value } else { HIDDEN }))
    });
    let before = std::iter::once("").chain(plugin.args.iter().map(String::as_str));
    let arguments = before.zip(&plugin.args).map(|(before, argument)| {
        if is_secret_after(before, argument) { quote(HIDDEN) } else { quote(&without_secrets(argument)) }
    });
    variables.chain([quote(&plugin.command.to_string_lossy())]).chain(arguments).join(" ")
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let name = name.to_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
}

/// Whether `word` is the value of a flag such as `--client-secret`.
fn is_secret_after(flag: &str, word: &str) -> bool {
    flag.starts_with('-') && !flag.contains('=') && ends_in(flag, &SECRET_NAMES) && !word.starts_with("--")
}

/// Cuts an argument off at its first secret. It may be a whole script for `sh -c`, whose quoting is not ours to read.
fn without_secrets(argument: &str) -> String {
    let (mut kept, mut before) = (String::new(), "");
    for word in argument.split_inclusive(char::is_whitespace) {
        let assigned = word
            .match_indices(['=', ':'])
            .find(|(at, _)| ends_in(word[..*at].trim_end_matches(['"', '\'']), &SECRET_NAMES));
        let login = word.find("://").filter(|at| word[*at..].contains('@')).map(|at| at + "://".len());
        let follows = is_secret_after(before, word) || before.eq_ignore_ascii_case("bearer");
        if let Some(start) = [follows.then_some(0), assigned.map(|(at, _)| at + 1), login].into_iter().flatten().min() {
            return kept + &word[..start] + HIDDEN;
        }
        kept += word;
        before = Some(word.trim()).filter(|word| !word.is_empty()).unwrap_or(before);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::kubeconfig::Variable;

    fn line(env: &[(&str, &str)], args: &[&str]) -> String {
        let env = env.iter().map(|&(name, value)| Variable { name: name.into(), value: value.into() }).collect();
        let args = args.iter().map(|&word| word.into()).collect();
        for_shell(&Plugin { command: "login".into(), env, args, ..Plugin::default() })
    }

    #[test]
    fn what_is_not_secret_is_exact() {
        let args = ["eks", "get-token", "--cluster-name", "my shop", "--token-cache-dir", "/tmp", "--use-token", "--v"];
        assert_eq!(
            line(&[("AWS_PROFILE", "prod")], &args),
            "AWS_PROFILE=prod login eks get-token --cluster-name 'my shop' --token-cache-dir /tmp --use-token --v"
        );
    }

    #[test]
    fn secrets_are_hidden() {
        assert_eq!(line(&[("ANYTHING", "CANARY")], &[]), "ANYTHING='(hidden)' login");
        for (args, shown) in [
            (&["--client-secret", "CANARY", "next"][..], "--client-secret '(hidden)' next"),
            (&["--oidc-client-secret=CANARY CANARY"], "'--oidc-client-secret=(hidden)'"),
            (&["--url=https://me:CANARY@idp.invalid"], "'--url=https://(hidden)'"),
            (&["-c", "vault login --token  'CANARY CANARY'"], "-c 'vault login --token (hidden)'"),
            (&["-c", "API_KEY=CANARY run"], "-c 'API_KEY=(hidden)'"),
            (&["-H", "Authorization: Bearer CANARY"], "-H 'Authorization: Bearer (hidden)'"),
            (&[r#"{"token": "CANARY"}"#], r#"'{"token":(hidden)'"#),
        ] {
            assert_eq!(line(&[], args), format!("login {shown}"));
        }
    }
}
