//! The `[tools.NAME]` and `[patterns.NAME]` tables.

use anyhow::{Context, Result, ensure};

use super::file::Section;
use super::layers::Layers;
use super::parse;
use crate::audit::expectations::{Expectations, ForbiddenText, ToolExpectation};

pub const TOOL_KEYS: &[&str] =
    &["max_duration", "max_failure_rate", "max_result_size", "required", "forbidden", "rules"];
pub const PATTERN_KEYS: &[&str] = &["regex", "message", "fix", "tools", "except_tools"];

/// An upstream's own tables lie over those at the top: a tool's key by key, and a pattern as a whole.
pub fn load(layers: Layers) -> Result<Expectations> {
    let mut all = Expectations::default();
    for section in layers.sections() {
        for (name, table) in &section.tools {
            change_tool(all.tools.entry(name.clone()).or_default(), table)?;
        }
        for (name, table) in &section.patterns {
            all.patterns.insert(name.clone(), pattern(table, layers)?);
        }
    }
    Ok(all)
}

fn change_tool(tool: &mut ToolExpectation, table: &Section) -> Result<()> {
    tool.max_duration = table.value("max_duration", parse::positive_duration)?.or(tool.max_duration);
    tool.max_failure_rate = table.value("max_failure_rate", parse::share)?.or(tool.max_failure_rate);
    tool.max_result_size = table.value("max_result_size", parse::size)?.or(tool.max_result_size);
    tool.is_required = table.value("required", parse::boolean)?.unwrap_or(tool.is_required);
    tool.is_forbidden = table.value("forbidden", parse::boolean)?.unwrap_or(tool.is_forbidden);
    ensure!(!(tool.is_required && tool.is_forbidden), "{}forbidden: the tool is also `required`", table.place);
    Ok(())
}

fn pattern(table: &Section, layers: Layers) -> Result<ForbiddenText> {
    let compiled = table.exact_value("regex", |text| layers.shared.pattern(text))?;
    Ok(ForbiddenText {
        regex: compiled.with_context(|| format!("{}regex is missing", table.place))?.regex,
        message: table.value("message", parse::text)?,
        fix: table.value("fix", parse::text)?,
        tools: table.list("tools")?,
        except_tools: table.list("except_tools")?,
    })
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    fn load(text: &str) -> anyhow::Result<Config> {
        Config::from_toml(&format!("upstream = 'http://a.test/mcp'\n{text}"))
    }

    #[test]
    fn a_mistake_names_its_table_and_key() {
        for (text, expected) in [
            ("tools.add.max_duraton = '1s'", "tools.add.max_duraton: unknown key; did you mean `max_duration`?"),
            ("tools.add.max_duration = 5", "tools.add.max_duration: expected a duration with its unit"),
            ("tools.add.max_failure_rate = 5", "tools.add.max_failure_rate: expected a share below 100%"),
            ("tools.add.max_failure_rate = nan", "expected a share"),
            ("tools.add = { required = true, forbidden = true }", "tools.add.forbidden: the tool is also `required`"),
            ("tools.add.rules.request-staled.after = '1s'", "tools.add.rules: unknown rule `request-staled`"),
            ("[tools.files.read]", "a name with a dot needs quotes, as in [tools.\"files.read\"]"),
            ("tools = ['add']", "tools: expected tables such as [tools.NAME]"),
            ("patterns.email.message = 'No'", "patterns.email.regex is missing"),
            ("patterns.email.regex = '('", "patterns.email.regex: not a regular expression"),
            ("patterns.email.regex = 'a*'", "it would match everything"),
        ] {
            let said = format!("{:#}", load(text).err().unwrap());
            assert!(said.contains(expected), "{said}");
        }
    }

    #[test]
    fn an_upstreams_table_lies_over_the_shared_one() {
        let text = "tools.add = { max_duration = '1s', max_failure_rate = '2.5%' }
            [upstreams.b]
            url = 'http://b.test/mcp'
            hosts = 'b.test'
            tools.add = { max-failure-rate = 0.5 }";
        let config = load(text).unwrap();
        let [a, b] = [0, 1].map(|index| config.upstreams[index].audit.settings.expectations.tools["add"].clone());
        assert_eq!((a.max_failure_rate, b.max_failure_rate), (Some(0.025), Some(0.5)));
        assert_eq!(b.max_duration.map(|limit| limit.as_secs()), Some(1));
    }
}
