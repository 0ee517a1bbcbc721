//! The series by client.

use anyhow::Result;
use prometheus::{IntCounterVec, IntGaugeVec, Opts, Registry};

use super::{ClientReport, StepState, row::Totals};
use crate::audit::{Outcome, Step};

const RESULTS: [&str; 2] = ["passed", "stopped"];

pub struct ClientMeters {
    steps: IntCounterVec,
    outcomes: IntCounterVec,
    states: IntGaugeVec,
}

impl ClientMeters {
    pub fn new(upstream: &str, registry: &Registry) -> Result<Self> {
        let opts = |name: &str, help: &str| Opts::new(name, help).const_label("upstream", upstream);
        let steps = opts("client_steps_total", "Requests of agents that got through a step, or stopped at it");
        let outcomes = opts("client_outcomes_total", "JSON-RPC requests of agents, by how they ended");
        let states = opts("client_step_state", "A client's state at a step: 1 passed, 2 waiting, 3 failing, 4 stuck");
        let meters = Self {
            steps: IntCounterVec::new(steps, &["client", "step", "result"])?,
            outcomes: IntCounterVec::new(outcomes, &["client", "outcome"])?,
            states: IntGaugeVec::new(states, &["client", "step"])?,
        };
        registry.register(Box::new(meters.steps.clone()))?;
        registry.register(Box::new(meters.outcomes.clone()))?;
        registry.register(Box::new(meters.states.clone()))?;
        Ok(meters)
    }

    /// `report` is `None` for a client that was not seen within the window.
    pub fn set(&self, client: &str, totals: &Totals, report: Option<&ClientReport>) {
        let raise = |family: &IntCounterVec, labels: &[&str], total: u64| {
            let counter = family.with_label_values(labels);
            counter.inc_by(total.saturating_sub(counter.get()));
        };
        for (outcome, total) in Outcome::NAMES.into_iter().zip(totals.outcomes) {
            raise(&self.outcomes, &[client, outcome], total);
        }
        for step in Step::ALL {
            for (result, total) in RESULTS.into_iter().zip(totals.steps[step as usize]) {
                raise(&self.steps, &[client, step.name(), result], total);
            }
            let labels = [client, step.name()];
            match report.map_or(StepState::NotSeen, |report| report.steps[step as usize].state) {
                StepState::NotSeen => drop(self.states.remove_label_values(&labels)),
                state => self.states.with_label_values(&labels).set(state as i64),
            }
        }
    }

    /// A series that does not exist is no error here.
    pub fn remove(&self, client: &str) {
        for outcome in Outcome::NAMES {
            let _ = self.outcomes.remove_label_values(&[client, outcome]);
        }
        for step in Step::ALL {
            let _ = self.states.remove_label_values(&[client, step.name()]);
            for result in RESULTS {
                let _ = self.steps.remove_label_values(&[client, step.name(), result]);
            }
        }
    }
}
