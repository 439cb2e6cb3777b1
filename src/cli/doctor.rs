//! `spalt doctor`.

use std::time::Instant;

use clap::Args;
use serde_json::{Value, json};

use super::{Global, Report, processor::BackendOption, progress::TerminalMonitor};
use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
    },
    gpu,
    sim::{
        Processor,
        cases::{self, Case, Check},
    },
};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    backend: BackendOption,
    /// Run only the cases whose name contains this text
    #[arg(long, value_name = "TEXT")]
    case: Option<String>,
}

struct Outcome {
    name: &'static str,
    checks: Result<Vec<Check>>,
    seconds: f64,
}

pub fn run(arguments: Arguments, global: &Global) -> Result<Report> {
    let cases = cases_named(arguments.case.as_deref().unwrap_or_default())?;
    let adapters = gpu::adapters();
    let processor = arguments.backend.processor(global)?;
    let outcomes = run_cases(&cases, &processor);
    let failed = outcomes.iter().filter(|outcome| !outcome.passed()).count();

    let mut text = String::from("adapters:\n");
    text.extend(adapters.iter().map(|adapter| format!("  {adapter}\n")));
    if adapters.is_empty() {
        text += "  none; the GPU back end needs a Vulkan, Metal or DirectX 12 driver\n";
    }
    text += &format!("\nphysics cases on {processor}:\n");
    text.extend(outcomes.iter().map(Outcome::text));
    text += &format!("\n{} of {} passed", outcomes.len() - failed, outcomes.len());
    let json = json!({
        "adapters": adapters.iter().map(adapter_json).collect::<Value>(),
        "backend": processor.backend_name(),
        "adapter": processor.adapter_name(),
        "driver": processor.driver(),
        "cases": outcomes.iter().map(Outcome::json).collect::<Value>(),
        "passed": failed == 0,
    });
    let failure =
        (failed > 0).then(|| format!("{failed} of the physics cases failed on {processor}"));
    Ok(Report::new(json, text).failing(failure))
}

fn adapter_json(adapter: &gpu::Adapter) -> Value {
    json!({
        "index": adapter.index,
        "name": adapter.name,
        "driver": adapter.driver,
        "hardware": adapter.is_hardware,
        "unusable": adapter.obstacle(),
    })
}

fn cases_named(text: &str) -> Result<Vec<&'static Case>> {
    let matches = |case: &&Case| case.name.to_lowercase().contains(&text.to_lowercase());
    let cases: Vec<&Case> = cases::ALL.iter().filter(matches).collect();
    if cases.is_empty() {
        let names: Vec<&str> = cases::ALL.iter().map(|case| case.name).collect();
        let names = names.join("\n  ");
        return Err(Error::input(format!(
            "no case has {text:?} in its name. They are:\n  {names}"
        )));
    }
    Ok(cases)
}

fn run_cases(cases: &[&Case], processor: &Processor) -> Vec<Outcome> {
    let terminal = TerminalMonitor::default();
    terminal.begin("physics cases", Some(cases.len() as u64));
    let run = |(done, case): (u64, &&Case)| {
        terminal.reach(done);
        let start = Instant::now();
        Outcome {
            name: case.name,
            checks: (case.run)(processor),
            seconds: start.elapsed().as_secs_f64(),
        }
    };
    (0..).zip(cases).map(run).collect()
}

impl Outcome {
    fn passed(&self) -> bool {
        self.checks
            .as_ref()
            .is_ok_and(|checks| checks.iter().all(Check::passed))
    }

    fn text(&self) -> String {
        let verdict = if self.passed() { "ok" } else { "FAILED" };
        let mut text = format!("  {verdict:<7}{} ({:.1} s)\n", self.name, self.seconds);
        match &self.checks {
            Ok(checks) => {
                let failed = checks.iter().filter(|check| !check.passed());
                text.extend(failed.map(|check| format!("           {check}\n")));
            }
            Err(error) => text += &format!("           {error}\n"),
        }
        text
    }

    fn json(&self) -> Value {
        let check = |check: &Check| {
            json!({
                "what": check.what,
                "measured": check.measured,
                "least": check.right.start(),
                "most": check.right.end(),
                "passed": check.passed(),
            })
        };
        json!({
            "name": self.name,
            "passed": self.passed(),
            "seconds": self.seconds,
            "checks": self.checks.iter().flatten().map(check).collect::<Value>(),
            "error": self.checks.as_ref().err().map(Error::to_string),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_measurement_or_an_error_fails_its_case() {
        fn measuring(measured: f64) -> Result<Vec<Check>> {
            let (what, right) = ("fall".into(), 1.0..=2.0);
            Ok(vec![Check {
                what,
                measured,
                right,
            }])
        }
        let case = |run| Case { name: "case", run };
        let cases = [
            &case(|_| measuring(1.5)),
            &case(|_| measuring(2.5)),
            &case(|_| measuring(f64::NAN)),
            &case(|_| Err(Error::failure("device lost"))),
        ];
        let outcomes = run_cases(&cases, &Processor::Cpu);
        let passed: Vec<bool> = outcomes.iter().map(Outcome::passed).collect();
        assert_eq!(passed, [true, false, false, false]);
        assert!(outcomes[1].text().contains("FAILED"));
        assert!(outcomes[3].text().contains("device lost"));
    }
}
