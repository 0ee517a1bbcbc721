//! What every measurement shares: the two cores, the upstream, a scratch folder and the rounds.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, bail, ensure};
use rustix::{
    process::{Resource, Rlimit, getrlimit, setrlimit},
    thread::{CpuSet, sched_getaffinity, sched_setaffinity},
};
use tempfile::TempDir;

use crate::{proxy::Kind, upstream::Upstream};

pub struct Rig {
    pub binary: PathBuf,
    /// Other builds, to see what a change gains.
    pub beside: Vec<PathBuf>,
    /// A folder that outlasts the run.
    pub profiles: PathBuf,
    pub rounds: u32,
    pub seconds: u32,
    pub proxy_core: usize,
    /// This process runs here, and so do the upstream and the clients.
    pub load_core: usize,
    /// Connections that one proxy can hold open, at two descriptors each.
    pub connection_room: usize,
    pub upstream: Upstream,
    folder: TempDir,
}

impl Rig {
    pub fn new(binary: PathBuf, beside: Vec<PathBuf>, profiles: PathBuf, rounds: u32, seconds: u32) -> Result<Self> {
        let usable = sched_getaffinity(None)?;
        let cores: Vec<_> = (0..CpuSet::MAX_CPU).filter(|core| usable.is_set(*core)).collect();
        let [proxy_core, load_core, ..] = cores[..] else { bail!("the benchmark needs two cores") };
        let mut own = CpuSet::new();
        own.set(load_core);
        sched_setaffinity(None, &own)?;

        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
        let connection_room = (maximum.unwrap_or(u64::MAX).min(20_400) as usize).saturating_sub(200) / 2;
        let (upstream, folder) = (Upstream::start()?, TempDir::new()?);
        Ok(Self { binary, beside, profiles, rounds, seconds, proxy_core, load_core, connection_room, upstream, folder })
    }

    /// mcp-lookout, then the other builds.
    pub fn builds(&self) -> Vec<Kind> {
        [Kind::Lookout].into_iter().chain((0..self.beside.len()).map(Kind::OtherBuild)).collect()
    }

    pub fn describe(&self) -> Result<String> {
        let cpus = fs::read_to_string("/proc/cpuinfo")?;
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")).unwrap_or_default();
        let version = |program: &str| -> Result<String> {
            let output = Command::new(program).arg("-v").output()?;
            let text = String::from_utf8([output.stdout, output.stderr].concat())?;
            Ok(text.split_whitespace().take(3).collect::<Vec<_>>().join(" "))
        };
        Ok(format!(
            "{}; Linux {}; {}; {}; load average {}; medians of {} rounds of {} s",
            model.trim_start_matches(['\t', ' ', ':']),
            fs::read_to_string("/proc/sys/kernel/osrelease")?.trim(),
            version("nginx")?,
            version("haproxy")?,
            fs::read_to_string("/proc/loadavg")?.split(' ').next().unwrap_or_default(),
            self.rounds,
            self.seconds,
        ))
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, content: &str) -> Result<String> {
        fs::write(self.path(name), content)?;
        Ok(self.path(name))
    }

    /// The path of a PEM file with a new certificate for 127.0.0.1, and its key.
    pub fn identity(&self) -> Result<String> {
        let pem = run(Command::new("openssl")
            .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -keyout -".split(' '))
            .args(["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"])
            .args(["-addext", "basicConstraints=critical,CA:FALSE"]))?;
        self.write("identity.pem", &pem)
    }

    /// Measures each subject in turn, round after round, and gives each one's medians.
    pub fn interleave<S, const N: usize>(
        &self,
        subjects: &[S],
        mut measure: impl FnMut(&S) -> Result<[f64; N]>,
    ) -> Result<Vec<[f64; N]>> {
        let mut samples = vec![Vec::new(); subjects.len()];
        for _ in 0..self.rounds {
            for (subject, samples) in subjects.iter().zip(&mut samples) {
                samples.push(measure(subject)?);
            }
        }
        let median = |rounds: &[[f64; N]], at: usize| quantile(rounds.iter().map(|round| round[at]).collect(), 0.5);
        Ok(samples.iter().map(|rounds| std::array::from_fn(|at| median(rounds, at))).collect())
    }
}

pub fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

/// Runs a program to its end, and gives what it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
