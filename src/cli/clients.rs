//! `mcp-lookout clients [NAME]`: lists the known clients, or shows one's limits.

use std::io::stdout;
use std::process::ExitCode;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::audit::profiles::{Limit, Profile, Profiles, Weight};
use crate::config::AuditFlags;
use crate::util::{print::print, text::printable};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(after_help = "\
A limit is \"measured\" when it was seen in the running client, and \"read\" when it comes from a source that is named.")]
pub struct Args {
    /// The client or model API to show, such as claude-code
    name: Option<String>,
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// TOML file with profiles of your own
    #[arg(long, env = "MCP_LOOKOUT_CONFIG", hide_env = true, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    config: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let flags = match args.config {
        Some(path) if !path.is_empty() => AuditFlags::default().with_file(path),
        _ => AuditFlags::default(),
    };
    let profiles = flags.load()?.0.settings.profiles;
    let profile = args.name.as_deref().map(|name| profiles.find(name)).transpose()?;
    let lines = match (profile, args.format) {
        (Some(profile), Format::Text) => details(&profiles, profile),
        (None, Format::Text) => overview(&profiles),
        (Some(profile), Format::Json) => return print_json(&to_json(&profiles, profile)),
        (None, Format::Json) => {
            return print_json(&profiles.all.iter().map(|profile| to_json(&profiles, profile)).collect());
        }
    };
    print(stdout(), lines.iter().map(|line| format!("{}\n", printable(line.trim_end()))).collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}

fn print_json(value: &Value) -> anyhow::Result<ExitCode> {
    print(stdout(), format!("{value:#}\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn overview(profiles: &Profiles) -> Vec<String> {
    let row = |name: &str, title: &str, measured: &str, read: &str, known_by: &str| {
        format!("{name:19} {title:31} {measured:>8} {read:>5}  {known_by}")
    };
    let mut lines = vec![row("name", "client or model API", "measured", "read", "in use when")];
    for profile in &profiles.all {
        let measured = profile.limits.iter().filter(|limit| limit.is_measured).count();
        let read = profile.limits.len() - measured;
        let known_by = if profile.identities.is_empty() { "named" } else { "seen or named" };
        lines.push(row(&profile.name, &profile.title, &measured.to_string(), &read.to_string(), known_by));
    }
    lines
}

fn details(profiles: &Profiles, profile: &Profile) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", profile.name, profile.title)];
    let mut add = |label: &str, text: &str| lines.push(format!("  {label:10} {text}"));
    for identity in &profile.identities {
        let name = identity.name.iter().map(|name| format!("the name {name}"));
        let user_agent = identity.user_agent.iter().map(|agent| format!("the User-Agent {agent}"));
        add("known by", &name.chain(user_agent).join(" with "));
    }
    if profile.identities.is_empty() {
        add("known by", "nothing in its traffic: name it with --clients");
    }
    if let Some(version) = &profile.measured {
        add("measured", &format!("version {version}"));
    }
    for limit in &profile.limits {
        lines.extend([String::new(), limit.id.clone()]);
        lines.extend(limit_lines(profiles, limit).iter().map(|(label, text)| format!("  {label:10} {text}")));
    }
    lines
}

fn limit_lines(profiles: &Profiles, limit: &Limit) -> Vec<(&'static str, String)> {
    let mut lines = vec![("when", profiles.condition(limit).describe()), ("it", deed(profiles, limit))];
    lines.extend(limit.before.iter().map(|version| ("only", format!("before version {version}"))));
    match limit.weight {
        Weight::Sure => {}
        Weight::Doubtful => lines.push(("weight", "doubtful, so never more than info".into())),
        Weight::Minor => lines.push(("weight", "minor, so only a note in the table".into())),
    }
    lines.extend(limit.note.iter().map(|note| ("note", note.clone())));
    lines.push((limit.basis(), [&limit.source].into_iter().chain(&limit.seen).join(", ")));
    lines
}

fn deed(profiles: &Profiles, limit: &Limit) -> String {
    limit.deed(profiles.condition(limit).is_about_one_tool().then_some("the tool"))
}

fn to_json(profiles: &Profiles, profile: &Profile) -> Value {
    let limit = |limit: &Limit| {
        json!({
            "limit": limit.id,
            "when": profiles.condition(limit).describe(),
            "effect": limit.effect,
            "does": deed(profiles, limit),
            "weight": limit.weight,
            "before": limit.before,
            "fix": profiles.fix(limit),
            "note": limit.note,
            "measured": limit.is_measured,
            "source": limit.source,
            "seen": limit.seen,
        })
    };
    json!({
        "client": profile.name,
        "title": profile.title,
        "identifies_as": profile.identities,
        "measured": profile.measured,
        "limits": Value::from_iter(profile.limits.iter().map(limit)),
    })
}
