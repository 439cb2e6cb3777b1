//! `spalt view`.

use std::{
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
};

use clap::Args;
use serde_json::json;

use super::{Global, progress, report::Report};
use crate::{
    base::error::{Error, Result},
    playback::view::Server,
};

const DEFAULT_PORT: u16 = 8321;

#[derive(Args)]
pub struct Arguments {
    /// The folder that `spalt bake` wrote, or is writing; or a blueprint .toml to edit
    cache: PathBuf,
    /// The port on 127.0.0.1, or 0 for any free one [default: 8321, or any if that is taken]
    #[arg(long)]
    port: Option<u16>,
}

/// Prints the address, and serves until the process is stopped.
pub fn run(Arguments { cache, port }: Arguments, global: &Global) -> Result<()> {
    let spinner = progress::spinner("loading");
    let server = Server::new(&cache)?;
    drop(spinner);
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = port.map_or_else(|| bind(DEFAULT_PORT).or_else(|_| bind(0)), bind);
    let (address, listener) = listener
        .and_then(|listener| Ok((listener.local_addr()?, listener)))
        .map_err(|cause| {
            Error::input(format!(
                "cannot listen on that port: {cause}; choose another with --port"
            ))
        })?;
    let url = format!("http://{address}/");
    Report::new(
        json!({ "url": url }),
        format!("{url}\nOpen that in a browser. Ctrl-C ends the viewer."),
    )
    .print(global.json)?;
    server.serve(&listener);
    Ok(())
}
