//! The command line. Only a host program writes it, so it has one spelling and no defaults.

use std::path::PathBuf;

use glassbox_launcher::protocol::Run;

pub const USAGE: &str = "\
usage: glassbox-launcher install PATH
       glassbox-launcher idle SECONDS
       glassbox-launcher run --timeout-seconds=N --max-output-bytes=N --max-processes=N
                             [--scratch=PATH]... -- PROGRAM [ARGUMENT]...";

#[derive(Debug, PartialEq, Eq)]
pub enum Invocation {
    Install(PathBuf),
    Idle { seconds: u32 },
    Run { run: Run, scratch: Vec<PathBuf> },
}

impl Invocation {
    pub fn parse(arguments: &[String]) -> Option<Self> {
        let (verb, rest) = arguments.split_first()?;
        match (verb.as_str(), rest) {
            ("install", [path]) => Some(Self::Install(path.into())),
            ("idle", [seconds]) => Some(Self::Idle { seconds: positive(seconds)? }),
            ("run", _) => Self::parse_run(rest),
            _ => None,
        }
    }

    fn parse_run(arguments: &[String]) -> Option<Self> {
        let separator = arguments.iter().position(|argument| argument == "--")?;
        let (options, command) = (&arguments[..separator], &arguments[separator + 1..]);
        let (mut timeout_seconds, mut max_output_bytes, mut max_processes) = (None, None, None);
        let mut scratch = Vec::new();
        for option in options {
            match option.split_once('=')? {
                ("--timeout-seconds", value) => timeout_seconds = positive(value),
                ("--max-output-bytes", value) => max_output_bytes = positive(value),
                ("--max-processes", value) => max_processes = positive(value),
                ("--scratch", path) if path.starts_with('/') => scratch.push(path.into()),
                _ => return None,
            }
        }
        let run = Run {
            timeout_seconds: timeout_seconds?,
            max_output_bytes: max_output_bytes?,
            max_processes: max_processes?,
            command: command.to_vec(),
        };
        (!command.is_empty()).then_some(Self::Run { run, scratch })
    }
}

fn positive(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&number| number > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_the_host_writes() {
        let command = ["/agent", "--", "--scratch=/", ""].map(String::from).to_vec();
        let run = Run { timeout_seconds: 1, max_output_bytes: 2, max_processes: 3, command };
        let scratch = ["/tmp", "/dev/shm", "/dev/mqueue", "/dev/termination-log"].map(PathBuf::from).to_vec();
        assert_eq!(Invocation::parse(&run.arguments()), Some(Invocation::Run { run, scratch }));
    }

    #[test]
    fn refuses_anything_else() {
        for line in [
            "install",
            "idle soon",
            "run --timeout-seconds=1 --max-output-bytes=1 -- /agent",
            "run --timeout-seconds=0 --max-output-bytes=1 --max-processes=1 -- /agent",
            "run --timeout-seconds=1 --max-output-bytes=1 --max-processes=1 --",
            "run --timeout-seconds=1 --max-output-bytes=1 --max-processes=1 --scratch=. -- /agent",
        ] {
            let arguments: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(Invocation::parse(&arguments), None, "{line}");
        }
    }
}
