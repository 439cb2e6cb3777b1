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

const USUAL_PORT: u16 = 8321;

#[derive(Args)]
pub struct Arguments {
    /// The folder that `spalt bake` wrote, or is writing; or a blueprint .toml to edit
    cache: PathBuf,
    /// The port on 127.0.0.1, or 0 for any that is free [default: 8321, or else any]
    #[arg(long)]
    port: Option<u16>,
}

/// It prints the address, and serves until it is stopped.
pub fn run(Arguments { cache, port }: Arguments, global: &Global) -> Result<()> {
    let spinner = progress::spinner("loading");
    let server = Server::new(&cache)?;
    drop(spinner);
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = port.map_or_else(|| bind(USUAL_PORT).or_else(|_| bind(0)), bind);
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
