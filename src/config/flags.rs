//! The options as flags and `MCP_LOOKOUT_*` variables.
//!
//! clap only collects text here. Parsing happens later, in one place for flags and files alike,
//! because clap's errors would repeat a value that may be a credential.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

use super::options::{self, Arity, CONFIG, GROUPS, Opt, VARIABLE_PREFIX};
use crate::util::text::nearest;

/// An option's text, and how to name where it came from.
#[derive(Clone)]
pub struct Given {
    pub source: String,
    pub texts: Vec<String>,
}

/// Flatten this into a command's arguments. `PROXY` adds the options that only the proxy has.
#[derive(Clone, Default)]
pub struct Flags<const PROXY: bool> {
    pub(super) given: BTreeMap<&'static str, Given>,
}

impl<const PROXY: bool> Flags<PROXY> {
    pub(super) fn file(&self) -> Option<PathBuf> {
        self.given.get(CONFIG.key)?.texts.first().map(PathBuf::from)
    }

    /// A variable or the file cannot name a port in place of this one, but a flag can.
    pub(super) fn with_free_port(mut self, option: &Opt) -> Self {
        let source = format!("--{}", option.flag());
        if self.given.get(option.key).is_none_or(|given| given.source != source) {
            self.given.insert(option.key, Given { source, texts: vec!["127.0.0.1:0".into()] });
        }
        self
    }

    pub fn with_file(mut self, path: String) -> Self {
        self.given.insert(CONFIG.key, Given { source: "--config".into(), texts: vec![path] });
        self
    }
}

fn argument(option: &Opt) -> Arg {
    let help = match (option.default, option.arity) {
        (Some(default), _) => format!("{} [default: {default}]", option.help),
        (None, Arity::List(_)) => format!("{} (repeatable)", option.help),
        (None, _) => option.help.to_owned(),
    };
    let argument = Arg::new(option.key)
        .long(option.flag())
        .env(option.variable())
        .hide_env(true)
        .value_name(option.value_name)
        .help(help);
    match option.arity {
        Arity::Switch => argument.num_args(0..=1).require_equals(true).default_missing_value("true"),
        Arity::List(_) => argument.action(ArgAction::Append),
        Arity::One if option.value_name == "FILE" => argument.value_hint(ValueHint::FilePath),
        Arity::One => argument,
    }
}

fn given(option: &Opt, matches: &ArgMatches) -> Option<Given> {
    let values = matches.get_many::<String>(option.key)?;
    let texts: Vec<String> = match option.arity {
        Arity::List(separator) => values
            .flat_map(|value| value.split(separator))
            .filter(|text| !text.trim().is_empty())
            .map(str::to_owned)
            .collect(),
        _ => values.cloned().collect(),
    };
    if matches.value_source(option.key) == Some(ValueSource::EnvVariable) {
        // Compose files and templates write an unset variable as an empty one.
        if texts.iter().all(String::is_empty) {
            return None;
        }
        return Some(Given { source: option.variable(), texts });
    }
    Some(Given { source: format!("--{}", option.flag()), texts })
}

impl<const PROXY: bool> clap::Args for Flags<PROXY> {
    fn augment_args(command: Command) -> Command {
        let groups = GROUPS.iter().filter(|group| PROXY || group.audit);
        command.arg(argument(&CONFIG)).args(
            groups.flat_map(|group| group.options.iter().map(|option| argument(option).help_heading(group.heading))),
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const PROXY: bool> clap::FromArgMatches for Flags<PROXY> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = options::of_groups(|group| PROXY || group.audit)
            .chain([&CONFIG])
            .filter_map(|option| Some((option.key, given(option, matches)?)))
            .collect();
        Ok(Self { given })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.given.extend(Self::from_arg_matches(matches)?.given);
        Ok(())
    }
}

/// Warnings about variables that look like misspelt options. They cannot be errors: Kubernetes
/// sets `MCP_LOOKOUT_PORT` and the like for a Service of that name.
pub fn misspelt_variables() -> Vec<String> {
    let keys = || options::of_groups(|_| true).chain([&CONFIG]).map(|option| option.key);
    std::env::vars_os()
        .filter_map(|(name, _)| {
            let name = name.into_string().ok()?;
            let key = name.strip_prefix(VARIABLE_PREFIX)?.to_lowercase();
            if key.split('_').any(|word| word == "port" || word == "service") || key == "client_secret" {
                return None;
            }
            let meant = nearest(&key, keys()).filter(|meant| *meant != key)?.to_uppercase();
            Some(format!("{name} is not an option; did you mean {VARIABLE_PREFIX}{meant}?"))
        })
        .collect()
}
