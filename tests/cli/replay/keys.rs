//! A key goes to its endpoint and nowhere else.

use super::trial::{ONE_CANDIDATE, Trial, allow, post_number};
use crate::support::{FakeServer, Ran, Response};

const KEY: &str = "sk-test-0123456789abcdef";

#[test]
fn an_echoed_key_reaches_no_file_and_no_output() {
    let echo = FakeServer::start(|request| match post_number(request) {
        1 => Response::text(format!("your key is {KEY}")),
        2 => Response::status(400, &format!("bad request with {KEY}")),
        3 => Response::raw(200, format!("<html>{}{KEY}</html>", "x".repeat(255))),
        4 => Response::tool_call("f", &format!("{{\"key\": \"{KEY}\"}}")),
        5 => allow().model(KEY),
        _ => allow(),
    });
    let refusal =
        FakeServer::start(|_| Response::status(401, &format!("Incorrect API key: {KEY}")));
    for (server, code) in [(&echo, 1), (&refusal, 4)] {
        let url = server.url();
        for place in [
            format!("url = \"{url}\"\napi_key_env = \"TEST_KEY\""),
            format!("url = \"{url}\"\nheaders = {{ Authorization = \"Bearer ${{TEST_KEY}}\" }}"),
            format!("url = \"{url}?key=${{TEST_KEY}}\""),
            format!("url = \"{}\"", url.replace("//", "//me:${TEST_KEY}@")),
        ] {
            let trial = Trial::with_posts(6);
            trial.configure(&format!("[arms.new]\n{place}\nmodel = \"new\"\nretries = 0\nconcurrency = 1\n{ONE_CANDIDATE}"), "");
            let ran = Ran::of(trial.command("run").env("TEST_KEY", KEY));
            ran.exits(code).complains("[key]");
            let listed = Ran::of(trial.command("cache").env("TEST_KEY", KEY));
            listed.exits(0);
            assert!(
                ![ran.stdout, ran.stderr, listed.stdout]
                    .concat()
                    .contains(&KEY[..10]),
                "{place}"
            );
            assert_eq!(trial.files_with(KEY), [""; 0], "{place}");
        }
    }
}

#[test]
fn the_key_goes_in_the_header_that_the_provider_wants() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::against(
        &server,
        1,
        "api_key_env = \"TEST_KEY\"\nheaders = { X-Team = \"safety\" }",
    );
    trial
        .run("run")
        .exits(2)
        .complains("TEST_KEY, which is not set");
    Ran::of(trial.command("run").env("TEST_KEY", format!("{KEY}\r\n"))).exits(0);
    let plain = server.received().remove(0);
    assert_eq!(plain.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(plain.headers["x-team"], "safety");

    let url = server
        .url()
        .replace("/v1", "/openai/deployments/d/?api-version=2024-10-21");
    trial.configure(&format!("[arms.new]\nurl = \"{url}\"\nmodel = \"new\"\napi_key_env = \"TEST_KEY\"\n{ONE_CANDIDATE}"), "");
    Ran::of(trial.command("run").env("TEST_KEY", KEY)).exits(0);
    let azure = server.received().remove(1);
    assert_eq!(
        azure.path,
        "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    );
    assert_eq!(azure.headers["api-key"], KEY);
    assert!(!azure.headers.contains_key("authorization"));
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = FakeServer::start(|_| allow());
    let target = elsewhere.url() + "/chat/completions";
    let server = FakeServer::start(move |_| Response::raw(307, "").header("Location", &target));
    Trial::against(&server, 3, "")
        .run("run")
        .exits(4)
        .complains("redirects");
    assert_eq!(elsewhere.request_count(), 0);
}

#[test]
fn a_proxy_is_used_for_all_but_loopback() {
    let (proxy, local) = (
        FakeServer::start(|_| allow()),
        FakeServer::start(|_| allow()),
    );
    let trial = Trial::against(&local, 1, "");
    let run = || {
        let mut command = trial.command("run");
        let address = proxy.url().replace("/v1", "");
        command
            .env("HTTP_PROXY", &address)
            .env("http_proxy", &address);
        Ran::of(command.env_remove("NO_PROXY").env_remove("no_proxy")).exits(0);
    };
    run();
    assert_eq!(proxy.request_count(), 0);
    trial.configure(
        &format!("[arms.new]\nurl = \"http://model.invalid/v1\"\nmodel = \"new\"\n{ONE_CANDIDATE}"),
        "",
    );
    run();
    assert_eq!(
        proxy.received()[0].path,
        "http://model.invalid/v1/chat/completions"
    );
}
