//! SQL as drivers and sanitisers write it, made into tokens that the parser takes.
//!
//! Telemetry holds the text from before a driver binds its parameters, or from after a sanitiser
//! replaces its literals. So any dialect can come with `?`, `%s` or `%(name)s`.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace, Word};

use crate::{Dialect, MAX_JOINS, MAX_NESTING, Unparsable};

/// The tokens of `sql`, with one spelling for placeholders and with comments as spaces.
pub(crate) fn of(sql: &str, dialect: Dialect) -> Result<Vec<Token>, Unparsable> {
    let spaced = space_placeholders(sql);
    let written = Tokenizer::new(dialect.grammar(), &spaced).tokenize().map_err(|_| Unparsable::Syntax)?;
    let mut tokens = Vec::with_capacity(written.len());
    let mut previous = &Token::EOF;
    let mut rest = written.as_slice();
    while let Some(token) = rest.first() {
        let mut length = 1;
        if let Some(placeholder) = placeholder_length(previous, rest) {
            length = placeholder;
            let placeholder = Token::Placeholder("?".into());
            // Drivers expand one parameter into a whole list.
            if matches!(keyword(previous), Keyword::IN | Keyword::VALUES) {
                tokens.extend([Token::LParen, placeholder, Token::RParen]);
            } else {
                tokens.push(placeholder);
            }
        } else {
            match rest {
                [Token::Whitespace(_), ..] => tokens.push(Token::Whitespace(Whitespace::Space)),
                // Where `%s` is a placeholder, the remainder operator is doubled.
                [Token::Mod, Token::Mod, ..] => {}
                [Token::CustomBinaryOperator(operator), ..] if operator == "%%" => tokens.push(Token::Mod),
                // Beside a dot this is no string, but a name under MySQL's ANSI_QUOTES.
                [Token::DoubleQuotedString(name), ..]
                    if [Some(previous), rest.get(1)].contains(&Some(&Token::Period)) =>
                {
                    tokens.push(Token::make_word(name, Some('"')));
                }
                // The parser reserves `TOP` even for dialects in which it is an ordinary name.
                [Token::Word(word), ..]
                    if word.keyword == Keyword::TOP && !matches!(dialect, Dialect::Snowflake | Dialect::Generic) =>
                {
                    tokens.push(Token::Word(Word { keyword: Keyword::NoKeyword, ..word.clone() }));
                }
                _ => tokens.push(token.clone()),
            }
        }
        if !is_space(token) {
            previous = &rest[length - 1];
        }
        rest = &rest[length..];
    }
    Ok(tokens)
}

/// PostgreSQL's tokenizer would take `=?` or `=%` for one operator. A space that lands in a literal does no harm.
fn space_placeholders(sql: &str) -> String {
    let mut spaced = String::with_capacity(sql.len());
    for (index, letter) in sql.char_indices() {
        let (before, rest) = sql.split_at(index);
        let starts = letter == '?' || rest.starts_with("%s") || rest.starts_with("%(");
        let follows = before.ends_with('?') && (rest.starts_with("||") || "=<>+-*/!%".contains(letter));
        if follows || starts && before.ends_with(['=', '<', '>', '+', '-', '*', '/', '|', '%']) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    spaced
}

/// How many tokens make up the placeholder at the start of `rest`, if there is one.
fn placeholder_length(previous: &Token, rest: &[Token]) -> Option<usize> {
    let is_format =
        |token: &Token| matches!(token, Token::Word(word) if word.value == "s" && word.quote_style.is_none());
    let after_operand = match previous {
        Token::Word(word) => word.keyword == Keyword::NoKeyword,
        other => matches!(other, Token::RParen | Token::RBracket | Token::Number(..)),
    };
    match rest {
        [Token::Mod, Token::LParen, Token::Word(_), Token::RParen, format, ..] if is_format(format) => Some(5),
        [Token::Mod, format, ..] if is_format(format) && !after_operand => Some(2),
        [Token::Colon, Token::Word(_), ..] if keyword(previous) == Keyword::IN => Some(2),
        [Token::Placeholder(text), ..] if text.starts_with('?') => Some(1),
        // Before a key, this is PostgreSQL's test of a JSON object.
        [Token::Question, after @ ..] => match after.iter().find(|token| !is_space(token)) {
            Some(Token::SingleQuotedString(_) | Token::Placeholder(_) | Token::Question | Token::Mod) => None,
            _ => Some(1),
        },
        _ => None,
    }
}

/// The parser's own limit misses its recursion on joins, on the `|` of a row pattern, and on parentheses in rarer clauses.
pub(crate) fn is_too_deep(tokens: &[Token]) -> bool {
    let (mut open, mut joins) = (0_usize, 0);
    tokens.iter().any(|token| {
        open = (open + usize::from(*token == Token::LParen)).saturating_sub(usize::from(*token == Token::RParen));
        joins += usize::from(matches!(keyword(token), Keyword::JOIN | Keyword::STRAIGHT_JOIN) || *token == Token::Pipe);
        open > MAX_NESTING || joins > MAX_JOINS
    })
}

/// Whether a statement is blank, or only concerns the session. Such statements vary too much to parse.
pub(crate) fn is_housekeeping(statement: &[Token]) -> bool {
    use Keyword as K;
    let may_read = |token| {
        let runs = [K::SELECT, K::INSERT, K::UPDATE, K::DELETE, K::MERGE, K::CALL, K::EXEC, K::EXECUTE];
        runs.contains(&keyword(token))
    };
    match first_keyword(statement) {
        None => true,
        Some(K::PRAGMA | K::SHOW | K::USE | K::RESET | K::DISCARD | K::DEALLOCATE) => !statement.iter().any(may_read),
        Some(K::SET) => !statement.iter().any(may_read) && !statement.contains(&Token::LParen),
        Some(_) => false,
    }
}

/// Whether the tables named after this statement may not be the ones that they seem to be.
pub(crate) fn changes_default_schema(statement: &[Token]) -> bool {
    let is_setting = |token: &Token| matches!(token, Token::Word(word) if word.keyword == Keyword::SCHEMA || word.value.eq_ignore_ascii_case("search_path"));
    match first_keyword(statement) {
        Some(Keyword::USE) => true,
        Some(Keyword::SET) => statement.iter().any(is_setting),
        _ => false,
    }
}

fn first_keyword(statement: &[Token]) -> Option<Keyword> {
    statement.iter().find(|token| !is_space(token)).map(keyword)
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

fn is_space(token: &Token) -> bool {
    matches!(token, Token::Whitespace(_))
}
