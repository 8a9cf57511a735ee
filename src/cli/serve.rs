//! `understudy serve`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use crate::output::{NamedFile, NamedKind};
use crate::project::Workspace;
use crate::tools::ask::Choice;
use crate::tools::serve::{self, Key, Options};
use crate::util::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The arm to serve; its name is the model's
    #[arg(value_name = "ARM")]
    name: String,
    /// 0 takes any free port
    #[arg(long, env = "PORT", default_value_t = 8200)]
    port: u16,
    /// The address to listen on; any but loopback needs a key
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,
    /// The variable that holds the key that clients must send [default: UNDERSTUDY_API_KEY, if set]
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// Requests that may wait for the arm; any more get 429
    #[arg(long, value_name = "N", default_value_t = 128)]
    queue: u16,
    /// The largest request; a larger one gets 413
    #[arg(long, value_name = "BYTES", default_value_t = 4 << 20)]
    max_body: usize,
    /// Append each request and its response to this file, which `preset = "openai"` reads
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    match text {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => (text.trim_matches(['[', ']']).parse())
            .map_err(|_| "expected an IP address, such as 127.0.0.1 or 0.0.0.0"),
    }
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let config = workspace.load_config()?;
    let choice = Choice::new(config, &args.name, &workspace.tasks, &[])?;
    // It may be the config's own log. Any other input is not an earlier log, and so is refused.
    let inputs = |path| {
        workspace
            .inputs()
            .except(path)
            .and([&workspace.config, &workspace.cache()])
    };
    let log = args.log.as_deref();
    let log = log.map(|path| NamedFile::reserve(path, NamedKind::ServerLog, &inputs(path)));
    let options = Options {
        address: SocketAddr::new(args.host, args.port),
        key: Key::from_environment(args.api_key_env.as_deref(), args.host)?,
        queue: args.queue.into(),
        max_body: args.max_body,
        log: log.transpose()?,
    };
    serve::run(choice, options).map(|()| 0)
}
