//! The GPU back end breaks bonds in shaders only for a large model. Here it does so for small ones.

use super::{Case, Check, jointed, repeating, strength};
use crate::{base::error::Result, sim::Processor};

/// The same processor, with every model counted as large.
pub fn at_any_size(processor: &Processor) -> Processor {
    let mut processor = processor.clone();
    if let Processor::Gpu(device) = &mut processor {
        device.min_items = 0;
    }
    processor
}

pub fn stages_of_large_models(processor: &Processor) -> Result<Vec<Check>> {
    let cases = [
        Case {
            name: "heavy ball",
            run: strength::heavy_ball_and_wall,
        },
        Case {
            name: "momentum",
            run: strength::momentum,
        },
        Case {
            name: "keyed ram",
            run: jointed::keyed_ram,
        },
        Case {
            name: "jointed cluster",
            run: jointed::jointed_cluster,
        },
        Case {
            name: "restored",
            run: repeating::save_and_restore,
        },
    ];
    let (processor, mut checks) = (at_any_size(processor), Vec::new());
    for case in cases {
        checks.extend((case.run)(&processor)?.into_iter().map(|check| Check {
            what: format!("{}: {}", case.name, check.what),
            ..check
        }));
    }
    Ok(checks)
}
