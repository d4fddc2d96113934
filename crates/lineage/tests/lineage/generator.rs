//! Random SQLite statements over the shop's tables.
//!
//! Aliases, outputs and CTEs reuse a few names, many of them the tables' own, so that shadowing is
//! common. The generator does not know what a name will mean; SQLite decides, or refuses the statement.

use fastrand::Rng;

use crate::shop::TABLES;

#[derive(Clone)]
struct Relation {
    name: String,
    columns: Vec<String>,
}

pub struct Generator {
    rng: Rng,
    /// Whether to write `USING` and `NATURAL`.
    implicit_joins: bool,
    ctes: Vec<Relation>,
    in_sight: Vec<Relation>,
}

impl Generator {
    pub fn new(seed: u64, implicit_joins: bool) -> Self {
        Self { rng: Rng::with_seed(seed), implicit_joins, ctes: Vec::new(), in_sight: Vec::new() }
    }

    pub fn statement(&mut self) -> String {
        let target = self.table();
        let (name, column) = (target.name.clone(), self.pick(&target.columns));
        match self.rng.u8(..10) {
            0 => format!("INSERT INTO {name} ({column}) {}", self.query(2, 1).0),
            1 => {
                self.in_sight.push(target);
                format!("UPDATE {name} SET {column} = {} WHERE {}", self.expression(1), self.expression(2))
            }
            2 => {
                self.in_sight.push(target);
                format!("DELETE FROM {name} WHERE {} RETURNING {column}", self.expression(2))
            }
            _ => {
                let width = self.rng.usize(1..4);
                self.query(2, width).0
            }
        }
    }

    /// A query of `width` columns, and their names.
    fn query(&mut self, depth: u8, width: usize) -> (String, Vec<String>) {
        match self.rng.u8(..if depth == 0 { 1 } else { 8 }) {
            6 => {
                let ((first, columns), (second, _)) = (self.select(depth - 1, width), self.select(depth - 1, width));
                (format!("{first} {} {second}", self.pick(&["UNION", "UNION ALL", "EXCEPT", "INTERSECT"])), columns)
            }
            7 => {
                let name = self.pick(&["recent", "top", "orders", "products"]).to_owned();
                let (mut body, columns) = self.select(depth - 1, 2);
                if self.one_in(4) {
                    body = format!("{body} UNION SELECT {0}, {0} FROM {name}", columns[0]);
                }
                self.ctes.push(Relation { name: name.clone(), columns });
                let (select, columns) = self.select(depth - 1, width);
                self.ctes.pop();
                (format!("WITH {name} AS ( {body} ) {select}"), columns)
            }
            _ => self.select(depth, width),
        }
    }

    fn select(&mut self, depth: u8, width: usize) -> (String, Vec<String>) {
        let outer = self.in_sight.len();
        let from = self.from(depth);
        let (items, columns): (Vec<_>, _) = (0..width).map(|_| self.item(depth)).unzip();
        let star = if width > 1 && self.one_in(8) { ", *" } else { "" };
        let mut clauses = vec![format!("SELECT {}{star} FROM {from}", items.join(" , "))];
        for (clause, odds) in [("WHERE", 2), ("GROUP BY", 5), ("ORDER BY", 5)] {
            if self.one_in(odds) {
                clauses.push(format!("{clause} {}", self.expression(depth)));
            }
        }
        self.in_sight.truncate(outer);
        (clauses.join(" "), columns)
    }

    fn item(&mut self, depth: u8) -> (String, String) {
        let value = match self.rng.u8(..8) {
            0 => "count(*)".to_owned(),
            1 => format!("sum( {} ) OVER ( PARTITION BY {} )", self.column().0, self.column().0),
            2 | 3 => self.expression(depth),
            _ => return self.column(),
        };
        let alias = self.pick(&["x", "y", "id", "name", "total"]);
        (format!("{value} AS {alias}"), alias.to_owned())
    }

    fn from(&mut self, depth: u8) -> String {
        let sources: Vec<_> = (0..self.pick(&[1, 1, 1, 2, 2, 3])).map(|index| self.source(depth, index)).collect();
        self.in_sight.extend(sources.iter().map(|(_, relation)| relation.clone()));
        let mut joins = vec![sources[0].0.clone()];
        for (source, relation) in &sources[1..] {
            joins.push(match self.rng.u8(..if self.implicit_joins { 6 } else { 3 }) {
                0 => format!(", {source}"),
                1 => format!("JOIN {source} ON {}", self.expression(depth.min(1))),
                2 => format!("LEFT JOIN {source} ON {} = {}", self.column().0, self.column().0),
                3 => format!("NATURAL JOIN {source}"),
                _ => format!("JOIN {source} USING ( {} )", self.pick(&relation.columns)),
            });
        }
        joins.join(" ")
    }

    fn source(&mut self, depth: u8, index: usize) -> (String, Relation) {
        let alias = ["a", "b", "c"][index].to_owned();
        if depth > 0 && self.one_in(5) {
            let (query, columns) = self.query(depth - 1, 2);
            return (format!("( {query} ) {alias}"), Relation { name: alias, columns });
        }
        let relation = match self.ctes.last().cloned() {
            Some(cte) if index == 0 => cte,
            _ => self.table(),
        };
        if self.one_in(3) {
            (relation.name.clone(), relation)
        } else {
            (format!("{} {alias}", relation.name), Relation { name: alias, ..relation })
        }
    }

    fn expression(&mut self, depth: u8) -> String {
        let below = depth.saturating_sub(1);
        match self.rng.u8(..if depth == 0 { 4 } else { 10 }) {
            0 => format!("{} = 'text'", self.column().0),
            1 => format!("coalesce( {} , ? )", self.column().0),
            2 | 3 => self.column().0,
            4 => format!(
                "{} {} {}",
                self.expression(below),
                self.pick(&["AND", "OR", "+", "||"]),
                self.expression(below)
            ),
            5 => format!("CASE WHEN {} THEN {} END", self.expression(below), self.column().0),
            6 => format!("CAST( {} AS TEXT ) BETWEEN 1 AND {}", self.column().0, self.column().0),
            7 => format!("{} IN ( {} )", self.column().0, self.query(below, 1).0),
            8 => format!("EXISTS ( {} )", self.query(below, 2).0),
            _ => format!("( {} )", self.query(below, 1).0),
        }
    }

    /// A reference to a column in sight, and its name.
    fn column(&mut self) -> (String, String) {
        let relation = self.pick(&self.in_sight.clone());
        let name = self.pick(&relation.columns);
        let spelled = match self.rng.u8(..8) {
            0 => name.to_uppercase(),
            1 => format!("\"{name}\""),
            2 => format!("[{name}]"),
            _ => name.clone(),
        };
        (if self.one_in(2) { format!("{}.{spelled}", relation.name) } else { spelled }, name)
    }

    fn table(&mut self) -> Relation {
        let (name, columns) = self.pick(&TABLES);
        Relation { name: name.to_owned(), columns: columns.iter().map(ToString::to_string).collect() }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }
}
