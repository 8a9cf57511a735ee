//! From minijinja's syntax tree to ours.

use std::sync::Arc;

use minijinja::Value;
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::machinery::{Token, parse_expr, tokenize};

use super::compare::Relation;
use super::environment::{SHARED, cause, knows};
use super::node::Node;

type Lowered = Result<Node, String>;

const NUMBER_FILTERS: &[&str] = &["abs", "bool", "float", "int", "round"];
const COLLECTION_FILTERS: &[&str] = &[
    "batch",
    "count",
    "dictsort",
    "first",
    "items",
    "join",
    "last",
    "length",
    "list",
    "map",
    "max",
    "min",
    "reject",
    "rejectattr",
    "reverse",
    "select",
    "selectattr",
    "sort",
    "sum",
    "unique",
];
const TEXT_TESTS: &[&str] = &["endingwith", "lower", "startingwith", "upper"];

/// Each operator may add a level to the tree, and each level takes room on the stack.
const MOST_OPERATORS: usize = 1000;

/// Takes an expression, or a template, whose tags are counted one by one.
pub(super) fn check_size(source: &str, is_expression: bool) -> Result<(), String> {
    let mut operators = 0;
    for (token, _) in tokenize(source, is_expression, Default::default()).map_while(Result::ok) {
        match token {
            Token::BlockStart | Token::VariableStart => operators = 0,
            Token::Ident(word) => {
                operators += usize::from(["and", "or", "not", "if", "is", "in"].contains(&word))
            }
            Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::Float(_)
            | Token::Comma
            | Token::Colon => {}
            _ => operators += 1,
        }
        if operators > MOST_OPERATORS {
            return Err(format!(
                "an expression has more than the limit of {MOST_OPERATORS} operators and brackets; for many values, write `x in [a, b]`"
            ));
        }
    }
    Ok(())
}

pub(super) fn parse(source: &str) -> Lowered {
    check_size(source, true)?;
    lower(&parse_expr(source).map_err(|error| cause(&error))?)
}

fn lower(expr: &Expr<'_>) -> Lowered {
    if let Some(path) = path_of(expr) {
        return Ok(Node::Name(path));
    }
    let mut operands = Operands::default();
    let form = match expr {
        Expr::Var(variable) => return Ok(Node::Name(vec![variable.id.to_owned()])),
        Expr::Const(constant) => return Ok(Node::Literal(constant.value.clone())),
        Expr::UnaryOp(unary) => match (&unary.op, expr.as_const()) {
            (UnaryOpKind::Not, _) => return Ok(Node::Not(boxed(&unary.expr)?)),
            (UnaryOpKind::Neg, Some(value)) => return Ok(Node::Literal(value)),
            (UnaryOpKind::Neg, None) => format!("-{}", operands.add(typed(&unary.expr)?)),
        },
        Expr::BinOp(binary) => return lower_binary(binary),
        Expr::Compare(chain) => return lower_chain(chain),
        Expr::IfExpr(choice) => {
            let otherwise = match &choice.false_expr {
                Some(expr) => lower(expr)?,
                None => Node::Literal(Value::UNDEFINED),
            };
            let parts = [
                lower(&choice.test_expr)?,
                lower(&choice.true_expr)?,
                otherwise,
            ];
            return Ok(Node::If(Box::new(parts)));
        }
        Expr::Filter(filter) => return lower_filter(filter),
        Expr::Test(test) => return lower_test(test),
        Expr::Call(call) => return lower_call(call),
        Expr::GetAttr(get) => format!("{}.{}", operands.add(lower(&get.expr)?), get.name),
        Expr::GetItem(get) => {
            let container = operands.add(Node::Structured(boxed(&get.expr)?));
            format!("{container}[{}]", operands.add(lower(&get.subscript_expr)?))
        }
        Expr::Slice(slice) => {
            let whole = operands.add(Node::Structured(boxed(&slice.expr)?));
            let mut ends = Vec::new();
            for end in [&slice.start, &slice.stop, &slice.step] {
                let end = end.as_ref().map(typed).transpose()?;
                ends.push(end.map(|node| operands.add(node)).unwrap_or_default());
            }
            format!("{whole}[{}]", ends.join(":"))
        }
        Expr::List(_) | Expr::Tuple(_) if expr.as_const().is_some() => {
            return Ok(Node::Literal(expr.as_const().unwrap_or_default()));
        }
        Expr::List(list) => format!("[{}]", operands.add_all(&list.items)?.join(",")),
        Expr::Tuple(tuple) => format!("[{}]", operands.add_all(&tuple.items)?.join(",")),
        Expr::Map(map) => {
            let (keys, values) = (operands.add_all(&map.keys)?, operands.add_all(&map.values)?);
            let pairs: Vec<_> = keys
                .iter()
                .zip(values)
                .map(|(k, v)| format!("{k}:{v}"))
                .collect();
            format!("{{{}}}", pairs.join(","))
        }
    };
    operands.into_operation(form)
}

fn lower_binary(binary: &ast::BinOp<'_>) -> Lowered {
    let (left, right) = (boxed(&binary.left)?, boxed(&binary.right)?);
    let symbol = match binary.op {
        BinOpKind::ScAnd => return Ok(Node::And(left, right)),
        BinOpKind::ScOr => return Ok(Node::Or(left, right)),
        BinOpKind::Eq => return Ok(comparison(CompareOpKind::Eq, left, right)),
        BinOpKind::Ne => return Ok(comparison(CompareOpKind::Ne, left, right)),
        BinOpKind::Lt => return Ok(comparison(CompareOpKind::Lt, left, right)),
        BinOpKind::Lte => return Ok(comparison(CompareOpKind::Lte, left, right)),
        BinOpKind::Gt => return Ok(comparison(CompareOpKind::Gt, left, right)),
        BinOpKind::Gte => return Ok(comparison(CompareOpKind::Gte, left, right)),
        BinOpKind::In => return Ok(comparison(CompareOpKind::In, left, right)),
        BinOpKind::Concat => "~",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
    };
    let is_text = |node: &Node| matches!(node, Node::Literal(value) if value.as_str().is_some());
    let operands = if symbol == "~" || is_text(&left) || is_text(&right) {
        vec![*left, *right]
    } else {
        vec![Node::Typed(left), Node::Typed(right)]
    };
    Operands(operands).into_operation(format!("v[0] {symbol} v[1]"))
}

/// `a < b < c` is `a < b and b < c`.
fn lower_chain(chain: &ast::Compare<'_>) -> Lowered {
    let mut left = &chain.expr;
    let mut all = Node::Literal(Value::from(true));
    for link in &chain.ops {
        let next = comparison(link.op, boxed(left)?, boxed(&link.expr)?);
        all = Node::And(Box::new(all), Box::new(next));
        left = &link.expr;
    }
    Ok(all)
}

fn comparison(kind: CompareOpKind, left: Box<Node>, right: Box<Node>) -> Node {
    let relation = match kind {
        CompareOpKind::Eq | CompareOpKind::Ne => Relation::Equal,
        CompareOpKind::In | CompareOpKind::NotIn => Relation::In,
        CompareOpKind::Lt => Relation::Less,
        CompareOpKind::Lte => Relation::LessOrEqual,
        CompareOpKind::Gt => Relation::Greater,
        CompareOpKind::Gte => Relation::GreaterOrEqual,
    };
    let node = Node::Compare(relation, left, right);
    match kind {
        CompareOpKind::Ne | CompareOpKind::NotIn => Node::Not(Box::new(node)),
        _ => node,
    }
}

fn lower_filter(filter: &ast::Filter<'_>) -> Lowered {
    let name = filter.name;
    let Some(subject) = filter.expr.as_ref().filter(|_| knows("filter", name)) else {
        return Err(format!("there is no filter `{name}`"));
    };
    let subject = match name {
        "default" | "d" => guarded(subject)?,
        _ if NUMBER_FILTERS.contains(&name) => typed(subject)?,
        _ if COLLECTION_FILTERS.contains(&name) => Node::Structured(boxed(subject)?),
        _ => lower(subject)?,
    };
    let mut operands = Operands(vec![subject]);
    let arguments = operands.add_arguments(&filter.args)?;
    operands.into_operation(format!("v[0] | {name}({arguments})"))
}

fn lower_test(test: &ast::Test<'_>) -> Lowered {
    let name = test.name;
    let relation = match name {
        "eq" | "equalto" => Some(CompareOpKind::Eq),
        "ne" => Some(CompareOpKind::Ne),
        "lt" | "lessthan" => Some(CompareOpKind::Lt),
        "le" => Some(CompareOpKind::Lte),
        "gt" | "greaterthan" => Some(CompareOpKind::Gt),
        "ge" => Some(CompareOpKind::Gte),
        "in" => Some(CompareOpKind::In),
        _ => None,
    };
    if let (Some(relation), [CallArg::Pos(other)]) = (relation, &test.args[..]) {
        return Ok(comparison(relation, boxed(&test.expr)?, boxed(other)?));
    }
    let subject = match name {
        _ if !knows("test", name) => return Err(format!("there is no test `{name}`")),
        "defined" | "undefined" => guarded(&test.expr)?,
        _ if TEXT_TESTS.contains(&name) => lower(&test.expr)?,
        _ => typed(&test.expr)?,
    };
    let mut operands = Operands(vec![subject]);
    let arguments = operands.add_arguments(&test.args)?;
    operands.into_operation(format!("v[0] is {name}({arguments})"))
}

fn lower_call(call: &ast::Call<'_>) -> Lowered {
    let mut operands = Operands::default();
    let callee = match &call.expr {
        Expr::Var(function) if SHARED.globals().any(|(name, _)| name == function.id) => {
            function.id.to_owned()
        }
        Expr::Var(function) => return Err(format!("there is no function `{}`", function.id)),
        Expr::GetAttr(method) => {
            // `row.get('x', y)` reads one field, as `row.x | default(y)` does.
            if let ("get", Some(mut path), [CallArg::Pos(key), rest @ ..]) =
                (method.name, path_of(&method.expr), &call.args[..])
                && let Some(key) = key_of(key)
            {
                path.push(key);
                operands.add(Node::Guarded(path));
                let fallback = operands.add_arguments(rest)?;
                let fallback = if rest.is_empty() { "none" } else { &fallback };
                return operands.into_operation(format!("v[0] | default({fallback})"));
            }
            format!("{}.{}", operands.add(lower(&method.expr)?), method.name)
        }
        _ => return Err("only functions and methods can be called".to_owned()),
    };
    let arguments = operands.add_arguments(&call.args)?;
    operands.into_operation(format!("{callee}({arguments})"))
}

/// `row.a['b'][0]` as its steps, where every one is a constant.
fn path_of(expr: &Expr<'_>) -> Option<Vec<String>> {
    let (mut path, step) = match expr {
        Expr::Var(variable) => (Vec::new(), variable.id.to_owned()),
        Expr::GetAttr(get) => (path_of(&get.expr)?, get.name.to_owned()),
        Expr::GetItem(get) => (path_of(&get.expr)?, key_of(&get.subscript_expr)?),
        _ => return None,
    };
    path.push(step);
    Some(path)
}

fn key_of(expr: &Expr<'_>) -> Option<String> {
    let key = expr.as_const()?;
    (key.is_integer() || key.as_str().is_some()).then(|| key.to_string())
}

fn boxed(expr: &Expr<'_>) -> Result<Box<Node>, String> {
    lower(expr).map(Box::new)
}

fn typed(expr: &Expr<'_>) -> Lowered {
    boxed(expr).map(Node::Typed)
}

fn guarded(expr: &Expr<'_>) -> Lowered {
    path_of(expr).map_or_else(|| lower(expr), |path| Ok(Node::Guarded(path)))
}

/// Collects an operation's operands, and gives the source text that stands for each.
#[derive(Default)]
struct Operands(Vec<Node>);

impl Operands {
    fn add(&mut self, node: Node) -> String {
        self.0.push(node);
        format!("v[{}]", self.0.len() - 1)
    }

    fn add_all(&mut self, items: &[Expr<'_>]) -> Result<Vec<String>, String> {
        items
            .iter()
            .map(|item| Ok(self.add(lower(item)?)))
            .collect()
    }

    fn add_arguments(&mut self, arguments: &[CallArg<'_>]) -> Result<String, String> {
        let mut written = Vec::new();
        for argument in arguments {
            let (prefix, value) = match argument {
                CallArg::Pos(value) => (String::new(), value),
                CallArg::Kwarg(name, value) => (format!("{name}="), value),
                CallArg::PosSplat(value) => ("*".to_owned(), value),
                CallArg::KwargSplat(value) => ("**".to_owned(), value),
            };
            written.push(prefix + &self.add(lower(value)?));
        }
        Ok(written.join(","))
    }

    fn into_operation(self, form: String) -> Lowered {
        let operation = SHARED
            .compile_expression_owned(form)
            .map_err(|error| cause(&error))?;
        Ok(Node::Operation(Arc::new(operation), self.0))
    }
}
