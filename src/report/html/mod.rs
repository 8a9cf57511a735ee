//! A document as one HTML file, which loads nothing.

mod table;

use std::io::{self, Write};

use super::case_browser::CaseBrowser;
use super::chart;
use super::chart::{Chart, Plot};
use super::document::{Block, CaseFilter, Document, Line};
use super::markup::{Element, tag, write_script_json};
use super::results::{is_verdict_word, tone};
use crate::report::web;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
                      img-src data:; base-uri 'none'; form-action 'none'";

/// The cases go inside this element. They are most of the page, so they are streamed and not copied.
const CASES_START: &str = r#"<script id="casebook" type="application/json">"#;
const CASES_END: &str = "</script>";

/// Without `cases` there is no case browser, and nothing links to one.
pub fn write(
    out: &mut dyn Write,
    document: &Document,
    cases: Option<&CaseBrowser>,
) -> io::Result<()> {
    let page = render(document, cases);
    // All other text is escaped, so only our own tag can match.
    let Some((cases, (before, after))) = cases.zip(page.split_once(CASES_START)) else {
        return out.write_all(page.as_bytes());
    };
    write!(out, "{before}{CASES_START}")?;
    write_script_json(out, cases)?;
    out.write_all(after.as_bytes())
}

fn render(document: &Document, cases: Option<&CaseBrowser>) -> String {
    let page = Page {
        has_cases: cases.is_some(),
    };
    let starts_section = |block: &Block| matches!(block, Block::Heading(..=3, _));
    let mut sections = document.blocks.chunk_by(|_, next| !starts_section(next));
    let top = sections.next().unwrap_or_default();
    let mut sections: Vec<&[Block]> = sections.collect();
    // Drawn, the gates say the most in the least room, so they follow the verdict.
    let is_gates = |block: &Block| matches!(block, Block::Chart(chart) if matches!(chart.plot, Plot::Gates(_)));
    sections.sort_by_key(|blocks| !blocks.iter().any(is_gates));
    let mut contents = tag("nav").with("aria-label", "Contents");
    let mut body = Vec::new();
    for (number, blocks) in sections.into_iter().enumerate() {
        let id = format!("section-{}", number + 1);
        if let Block::Heading(level, title) = &blocks[0] {
            contents = contents.child(entry(*level, title, &id));
        }
        body.push(tag("section").with("id", id).children(page.blocks(blocks)));
    }
    if cases.is_some() {
        contents = contents.child(entry(2, "Cases", "cases"));
        body.push(
            tag("section")
                .with("id", "cases")
                .source(include_str!("browser.html")),
        );
    }
    let header = tag("header")
        .class(tone(document.verdict))
        .children(page.blocks(top));
    let script = tag("script")
        .source(web::SCRIPT)
        .source(include_str!("browser.js"));
    let body = tag("body")
        .children([header, contents, tag("main").children(body)])
        .source(cases.map_or("", |_| CASES_START))
        .source(cases.map_or("", |_| CASES_END))
        .child(script);
    let html = tag("html").with("lang", "en").children([head(top), body]);
    format!("<!doctype html>\n{html}\n")
}

fn head(top: &[Block]) -> Element {
    let title = top.iter().find_map(|block| match block {
        Block::Heading(_, title) => Some(title.as_str()),
        _ => None,
    });
    let style = tag("style").source(web::STYLE).source(chart::STYLE);
    tag("head").children([
        tag("meta").with("charset", "utf-8"),
        tag("meta")
            .with("http-equiv", "Content-Security-Policy")
            .with("content", POLICY),
        tag("meta")
            .with("name", "viewport")
            .with("content", "width=device-width, initial-scale=1"),
        tag("link").with("rel", "icon").with("href", "data:,"),
        tag("title").text(title.unwrap_or("understudy")),
        style.source(include_str!("report.css")),
    ])
}

fn entry(level: usize, title: &str, id: &str) -> Element {
    let link = tag("a").class(format_args!("level-{level}"));
    link.with("href", format_args!("#{id}")).text(title)
}

#[derive(Clone, Copy)]
struct Page {
    has_cases: bool,
}

impl Page {
    fn blocks(self, blocks: &[Block]) -> impl Iterator<Item = Element> {
        blocks.iter().map(move |block| self.block(block))
    }

    fn block(self, block: &Block) -> Element {
        match block {
            Block::Heading(1, title) => headline(title),
            Block::Heading(2, title) => tag("h2").text(title),
            Block::Heading(3, title) => tag("h3").text(title),
            Block::Heading(_, title) => tag("h4").text(title),
            Block::Paragraph(text) => line(tag("p"), text),
            Block::Bullets(lines) => {
                tag("ul").children(lines.iter().map(|text| line(tag("li"), text)))
            }
            Block::Table(content) => self.table(content),
            Block::Chart(chart) => self.chart(chart),
            Block::Case(case) => {
                let side = |(who, text): &(String, String)| {
                    tag("div").children([tag("div").class("caption").text(who), verbatim(text)])
                };
                let pair = tag("div")
                    .class("pair")
                    .children(case.answers.iter().map(side));
                let summary = line(tag("summary"), &case.title);
                tag("details")
                    .class("example")
                    .children([summary, verbatim(&case.input), pair])
            }
        }
    }

    fn chart(self, chart: &Chart) -> Element {
        chart.html(&|cases| self.link(cases))
    }

    /// An empty link that opens these cases in the browser, if there is one.
    fn link(self, cases: &CaseFilter) -> Option<Element> {
        let mut address = format!("#cases/task={}&arm={}&show=all", cases.task, cases.arm);
        if let Some([from, to]) = cases.cell {
            address += &format!("&from={from}&to={to}");
        }
        if let Some(gate) = cases.gate {
            address += &format!("&gate={gate}");
        }
        self.has_cases.then(|| tag("a").with("href", address))
    }
}

/// The verdict's word stands apart from the rest.
fn headline(title: &str) -> Element {
    let parts = title.split_once(": ");
    match parts.filter(|(word, _)| is_verdict_word(word)) {
        Some((word, rest)) => tag("h1")
            .child(tag("span").class("verdict").text(word))
            .text(" ")
            .child(tag("span").text(rest)),
        None => tag("h1").text(title),
    }
}

fn line(element: Element, line: &Line) -> Element {
    match &line.lead {
        Some(lead) => element.child(tag("strong").prose(lead)).text(" "),
        None => element,
    }
    .prose(&line.text)
}

fn verbatim(text: &str) -> Element {
    let class = if text.starts_with('{') {
        "text code"
    } else {
        "text"
    };
    // A parser drops a line break that directly follows the tag.
    tag("pre")
        .class(class)
        .with("lang", "")
        .text("\n")
        .text(text)
}
