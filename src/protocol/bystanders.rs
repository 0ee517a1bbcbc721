//! Programs that visit an MCP endpoint, and are not agents: health checkers, monitors, scanners and crawlers.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::secrets::ascii_pattern;

/// A longer name is not searched to its end.
const READ_BYTES: usize = 300;

/// Whether a `User-Agent` or a client's name is that of such a program. docs/clients.md describes the words.
pub fn names_bystander(name: &[u8]) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(concat!(
            r"(?i)health[ _-]?(?:check|probe|z)|(?:kube|liveness|readiness|balancer)[ _-]?probe|googlehc|envoy/hc",
            r"|uptime|pingdom|statuscake|site24x7|checkly|synthetic|blackbox|\bgatus\b|check_http|zabbix|\bmonitor\b",
            r"|scanner|\bscan\b|zgrab|masscan|nuclei|censys|shodan|\bnmap\b|nikto|leakix|expanse",
            r"|googlebot|bingbot",
        ))
    });
    PATTERN.is_match(&name[..name.len().min(READ_BYTES)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checkers_and_scanners_are_told_from_agents() {
        let bystanders = [
            "ELB-HealthChecker/2.0",
            "kube-probe/1.31",
            "GoogleHC/1.0",
            "Mozilla/5.0+(compatible; UptimeRobot/2.0)",
            "Datadog/Synthetics",
            "Blackbox Exporter/0.25.0",
            "Mozilla/5.0 zgrab/0.x",
            "mcp-scanner",
        ];
        for name in bystanders {
            assert!(names_bystander(name.as_bytes()), "{name}");
        }
        for name in [
            "node",
            "python-httpx/0.28.1",
            "claude-code/2.1",
            "support-bot",
            "monitoring-agent",
            "health-coach",
            "price-crawler",
        ] {
            assert!(!names_bystander(name.as_bytes()), "{name}");
        }
    }
}
