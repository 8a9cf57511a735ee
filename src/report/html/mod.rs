//! A document as one HTML file, which loads nothing.

use std::io::{self, Write};

use super::case_browser::CaseBrowser;
use super::document::{Block, Document, Line, code_spans};
use super::markup::{Element, tag, write_script_json};
use super::results::{tone, verdict_heading, verdict_word};
use super::table::{CellShade, Table};
use super::{chart, web};
use crate::util::text::joined;

/// The policy lets the page load nothing, whatever its text holds.
const META: &str = "<meta charset=\"utf-8\">\
    <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
    style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; base-uri 'none'; \
    form-action 'none'\">\
    <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
    <link rel=\"icon\" href=\"data:,\">";

/// Without `cases` there is no case browser, and nothing links to one.
pub fn write(
    out: &mut dyn Write,
    document: &Document,
    cases: Option<&CaseBrowser<'_>>,
) -> io::Result<()> {
    let (head, body) = (head(document), body(document, cases.is_some()));
    write!(out, "<!doctype html>\n<html lang=\"en\">{head}<body>{body}")?;
    // The cases are most of the page, so they are streamed and not copied.
    if let Some(cases) = cases {
        write!(out, r#"<script id="casebook" type="application/json">"#)?;
        write_script_json(out, cases)?;
        write!(out, "</script>")?;
    }
    let script = tag("script").source(web::SCRIPT);
    let script = script.source(include_str!("browser.js"));
    writeln!(out, "{script}</body></html>")
}

fn head(document: &Document) -> Element {
    let title = match document.blocks.first() {
        Some(Block::Verdict(verdict, headline)) => verdict_heading(*verdict, headline),
        Some(Block::Heading(_, title)) => title.clone(),
        _ => "understudy".to_owned(),
    };
    let title = tag("title").text(title);
    let style = tag("style").source(web::STYLE).source(chart::STYLE);
    let style = style.source(include_str!("report.css"));
    tag("head").source(META).children([title, style])
}

fn body(document: &Document, has_cases: bool) -> String {
    let starts_section = |block: &Block| matches!(block, Block::Heading(..=2, _) | Block::Fold(_));
    let mut sections = document.blocks.chunk_by(|_, next| !starts_section(next));
    let top = sections.next().unwrap_or_default();
    let render = |each| block(each, has_cases);
    let (mut contents, mut main) = (tag("nav").with("aria-label", "Contents"), tag("main"));
    for blocks in sections {
        let [Block::Heading(_, title) | Block::Fold(title), ..] = blocks else {
            continue;
        };
        let id = joined(
            title
                .split(|it: char| !it.is_alphanumeric())
                .filter(|it| !it.is_empty()),
            "-",
            str::to_lowercase,
        );
        let is_folded = matches!(blocks[0], Block::Fold(_));
        contents = contents.child(entry(is_folded, title, &id));
        let section = if is_folded {
            tag("details").class("fold")
        } else {
            tag("section")
        };
        main = main.child(section.with("id", id).children(blocks.iter().map(render)));
    }
    if has_cases {
        contents = contents.child(entry(false, "Cases", "cases"));
        let section = tag("section").with("id", "cases");
        main = main.child(section.source(include_str!("browser.html")));
    }
    let colour = match top {
        [Block::Verdict(verdict, _), ..] => tone(*verdict),
        _ => "plain",
    };
    let header = tag("header").class(colour).children(top.iter().map(render));
    format!("{header}{contents}{main}")
}

fn entry(is_folded: bool, title: &str, id: &str) -> Element {
    let link = tag("a").class(if is_folded { "detail" } else { "main" });
    link.with("href", format_args!("#{id}")).text(title)
}

fn block(block: &Block, has_cases: bool) -> Element {
    match block {
        Block::Verdict(verdict, headline) => tag("h1")
            .child(tag("span").class("verdict").text(verdict_word(*verdict)))
            .text(" ")
            .child(tag("span").text(headline)),
        Block::Fold(title) => tag("summary").child(tag("h2").text(title)),
        Block::Heading(1, title) => tag("h1").text(title),
        Block::Heading(2, title) => tag("h2").text(title),
        Block::Heading(3, title) => tag("h3").text(title),
        Block::Heading(_, title) => tag("h4").text(title),
        Block::Paragraph(text) => line(tag("p"), text, has_cases),
        Block::Bullets(lines) => {
            tag("ul").children(lines.iter().map(|text| line(tag("li"), text, has_cases)))
        }
        Block::Code(text) => tag("pre").class("text code").text(text),
        Block::Table(content) => table(content, has_cases),
        Block::Chart(chart) => chart.html(has_cases),
        Block::Case(case) => {
            let sides = case.answers.iter().map(|(who, text)| {
                tag("div").children([tag("div").class("caption").text(who), verbatim(text)])
            });
            let pair = tag("div").class("pair").children(sides);
            let summary = line(tag("summary"), &case.title, false);
            let example = tag("details").class("example");
            example.children([summary, verbatim(&case.input), pair])
        }
    }
}

fn table(table: &Table, has_cases: bool) -> Element {
    let class = |column: usize| match column < table.text_columns {
        true => "words",
        false => "figure",
    };
    let mut header = tag("tr");
    for (column, title) in table.header.iter().enumerate() {
        header = header.child(tag("th").class(class(column)).child(tag("bdi").text(title)));
    }
    let mut body = tag("tbody");
    for (row, cells) in table.rows.iter().enumerate() {
        let cells = cells.iter().enumerate().map(|(column, text)| {
            let content = match column < table.text_columns {
                true => tag("span").prose(text),
                false => figure(text),
            };
            let cell = match table.shades.get(&(row, column)) {
                Some(shade) => shaded_cell(shade, content, has_cases),
                None => tag("td").class(class(column)).child(content),
            };
            // Where the table is too wide, each cell takes a line under its column's title.
            cell.with(
                "data-title",
                table.header.get(column).map_or("", String::as_str),
            )
        });
        body = body.child(tag("tr").children(cells));
    }
    let kind = match table.shades.is_empty() {
        true => "figures",
        false => "heat-map",
    };
    let table = tag("table").class(kind).child(tag("thead").child(header));
    tag("div").class("scroll").child(table.child(body))
}

fn shaded_cell(shade: &CellShade, content: Element, has_cases: bool) -> Element {
    let link = shade.cases.link(has_cases);
    let link = link.map(|link| link.with("title", "Open these cases"));
    let kind = if shade.agrees { "kept" } else { "moved" };
    tag("td")
        .class(format_args!("heat {kind}"))
        // The root lifts small shares into sight.
        .with("style", format_args!("--heat:{:.2}", shade.share.sqrt()))
        .child(link.unwrap_or(tag("div")).child(content))
}

/// What follows a figure in brackets is set smaller, beneath it.
fn figure(text: &str) -> Element {
    match text.find(" (").filter(|_| text.ends_with(')')) {
        Some(at) => tag("span")
            .text(&text[..at])
            .child(tag("small").text(&text[at..])),
        None => tag("span").text(text),
    }
}

fn line(mut element: Element, line: &Line, has_cases: bool) -> Element {
    let sentence = |element: Element, text| {
        code_spans(text).fold(element, |all, (text, is_code)| {
            if is_code {
                all.child(tag("code").text(text))
            } else {
                all.prose(text)
            }
        })
    };
    if let Some(lead) = &line.lead {
        element = element.child(sentence(tag("strong"), lead)).text(" ");
    }
    let link = line.cases.as_ref().and_then(|it| it.link(has_cases));
    sentence(element, &line.text)
        .children(link.map(|it| it.class("open-cases").text("Open these cases")))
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
