//! A server's own account of the model that it serves.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::address::Address;
use super::fault::{FatalCause, Fault, FaultKind};
use super::transport::Transport;
use crate::util::files::Fingerprint;

const PAGE_ATTEMPTS: u32 = 6;
const PAGE_PAUSE: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// What the server says of its weights, in words.
    pub weights: Option<String>,
    /// Whether other weights would change those words. vLLM's stay the same under any quantization.
    #[serde(skip)]
    pub is_proof: bool,
    /// A digest of all else that shapes an answer: context size, template, defaults, build. Its
    /// stored name is part of every cache key.
    #[serde(rename = "setup")]
    pub settings: String,
    /// The server drops a request's tools without an error.
    pub ignores_tools: bool,
    /// The server knows `max_tokens` alone.
    #[serde(skip)]
    pub ignores_newer_limit: bool,
    #[serde(skip)]
    pub slots: Option<usize>,
    #[serde(skip)]
    file: Option<ModelFile>,
}

impl Identity {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.weights == other.weights && self.settings == other.settings
    }

    pub fn could_be_a_replica_of(&self, other: &Self) -> bool {
        match (&self.file, &other.file) {
            (Some(file), Some(others)) => file.could_be(others),
            _ => self.weights == other.weights,
        }
    }
}

/// A GGUF file, apart from its folder, which may differ from machine to machine.
#[derive(Debug, Clone, PartialEq)]
struct ModelFile {
    name: String,
    size: Option<u64>,
    /// Known only on this machine.
    digest: Option<String>,
}

impl ModelFile {
    fn could_be(&self, other: &Self) -> bool {
        match (&self.digest, &other.digest) {
            (Some(digest), Some(others)) => digest == others,
            _ => self.name == other.name && self.size == other.size,
        }
    }
}

pub async fn identify(
    transport: &Transport,
    address: &Address,
    model: &str,
) -> Result<Identity, Fault> {
    let models = page(transport, address.under_base("models")).await?;
    let entry = entry_for(&models, model);
    let props = page(transport, address.under_root("props")).await?;
    let has_a_file = props["model_path"]
        .as_str()
        .is_some_and(|path| path != "none");
    let mut identity = if has_a_file || entry["meta"]["size"].is_number() {
        let adapters = page(transport, address.under_root("lora-adapters")).await?;
        llama_cpp(entry, &props, &adapters, address.is_loopback())
    } else if entry["owned_by"] == "vllm" {
        vllm(entry)
    } else if let Some(tagged) = entry["id"].as_str().filter(|id| id.contains(':')) {
        ollama(
            &page(transport, address.under_root("api/tags")).await?,
            tagged,
        )
    } else {
        Identity::default()
    };
    if let Some(weights) = &mut identity.weights {
        transport.secrets.hide_whole(weights);
    }
    Ok(identity)
}

/// A page's JSON, or null where the server does not offer it.
///
/// A passing fault must not pass for a missing page, which would change the identity.
async fn page(transport: &Transport, url: Url) -> Result<Value, Fault> {
    let mut attempt = 1;
    loop {
        let fault = match transport.get(url.clone()).await {
            Ok(response) if response.is_success() => {
                match serde_json::from_str::<Value>(&response.body) {
                    Ok(json) if json["error"].is_null() => return Ok(json),
                    _ => Fault::new(FaultKind::Passing, "not a page"),
                }
            }
            Ok(response) => response.fault(),
            Err(fault) => fault,
        };
        match fault.kind {
            FaultKind::Unreachable
            | FaultKind::Loading
            | FaultKind::Fatal(FatalCause::Certificate) => {
                return Err(fault);
            }
            FaultKind::Broken | FaultKind::Passing | FaultKind::Throttled
                if attempt < PAGE_ATTEMPTS => {}
            _ => return Ok(Value::Null),
        }
        tokio::time::sleep(PAGE_PAUSE * attempt).await;
        attempt += 1;
    }
}

/// A server with one model answers to any name.
fn entry_for<'a>(models: &'a Value, model: &str) -> &'a Value {
    let entries = models["data"].as_array().map_or(&[][..], Vec::as_slice);
    let latest = format!("{model}:latest");
    let named = entries
        .iter()
        .find(|entry| entry["id"] == model || entry["id"] == latest);
    match (named, entries) {
        (Some(entry), _) => entry,
        (None, [only]) if !only["meta"].is_null() => only,
        _ => &Value::Null,
    }
}

fn llama_cpp(entry: &Value, props: &Value, adapters: &Value, is_local: bool) -> Identity {
    let meta = &entry["meta"];
    let path = props["model_path"].as_str().filter(|path| *path != "none");
    let path = path.or(entry["id"].as_str()).unwrap_or_default();
    let file = ModelFile {
        name: path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned(),
        size: meta["size"].as_u64(),
        digest: is_local.then(|| sample_of_file(Path::new(path))).flatten(),
    };
    let mut weights = match &file.digest {
        Some(digest) => format!("{} {digest}", file.name),
        None => path.to_owned(),
    };
    if let Some(size) = file.size {
        weights += &format!(" ({size} bytes)");
    }
    for adapter in adapters.as_array().into_iter().flatten() {
        weights += &format!(" + {} x {}", adapter["path"], adapter["scale"]);
    }
    let defaults = &props["default_generation_settings"];
    let settings = json!([
        meta["n_params"],
        meta["n_ctx"],
        defaults["n_ctx"],
        defaults["params"],
        props["build_info"],
        props["chat_template"],
    ]);
    Identity {
        ignores_newer_limit: false,
        weights: Some(weights),
        is_proof: true,
        settings: Fingerprint::new().with_json(&settings).hex(),
        ignores_tools: props["chat_template_caps"]["supports_tools"] == false,
        slots: props["total_slots"].as_u64().map(|slots| slots as usize),
        file: Some(file),
    }
}

fn vllm(entry: &Value) -> Identity {
    Identity {
        weights: entry["root"].as_str().map(str::to_owned),
        settings: entry["max_model_len"].to_string(),
        ..Identity::default()
    }
}

fn ollama(tags: &Value, model: &str) -> Identity {
    let mut models = tags["models"].as_array().into_iter().flatten();
    let digest = models
        .find(|entry| entry["name"] == model)
        .and_then(|entry| entry["digest"].as_str());
    Identity {
        weights: digest.map(|digest| format!("Ollama digest {digest}")),
        is_proof: digest.is_some(),
        ignores_newer_limit: digest.is_some(),
        // Its default: further requests would only wait in its queue, and count as latency.
        slots: digest.map(|_| 1),
        ..Identity::default()
    }
}

/// A digest of blocks from all over a file. It tells apart two fine-tunes of one size at one path.
fn sample_of_file(path: &Path) -> Option<String> {
    const BLOCKS: u64 = 64;
    const BLOCK: u64 = 1024;
    if !path.is_absolute() || !path.is_file() {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    let mut sample = Vec::new();
    for block in 0..BLOCKS {
        let start = length.saturating_sub(BLOCK) * block / (BLOCKS - 1);
        file.seek(SeekFrom::Start(start)).ok()?;
        file.by_ref().take(BLOCK).read_to_end(&mut sample).ok()?;
    }
    Some(Fingerprint::new().with(sample).hex()[..12].to_owned())
}
