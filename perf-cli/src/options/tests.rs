use clap::{ArgAction, CommandFactory, FromArgMatches};

#[derive(Debug, Default, PartialEq, clap::Parser)]
struct Flags {
    #[arg(short, long)]
    force: bool,
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[arg(long)]
    children: Option<bool>,
    #[arg(long)]
    no_bcache: Option<bool>,
    #[arg(long)]
    header: bool,
    #[arg(long)]
    header_only: bool,
    #[arg(long)]
    time: Option<String>,
    #[arg(short = 'F', long)]
    fields: Vec<String>,
    #[arg(short = 'g', long, num_args = 0..=1, default_missing_value = "graph")]
    call_graph: Option<String>,
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    itrace: Option<String>,
    #[arg(short = 'x')]
    letter_only: Option<String>,
    #[arg(long, help_heading = super::OWN)]
    timings: bool,
    operands: Vec<String>,
}

fn try_parse(line: &str) -> Result<Flags, String> {
    let words = line.split_whitespace().map(Into::into);
    super::parse(&mut Flags::command(), words, str::to_owned)
        .and_then(|matches| Flags::from_arg_matches(&matches))
        .map_err(|error| error.to_string())
}

fn parse(line: &str) -> Flags {
    try_parse(line).unwrap()
}

fn refusal(line: &str) -> String {
    try_parse(line).unwrap_err()
}

#[test]
fn a_unique_prefix_is_enough_and_an_exact_name_wins() {
    assert!(parse("--fo").force);
    assert!(parse("--header-o").header_only);
    let flags = parse("--header");
    assert!(flags.header && !flags.header_only);
    assert!(refusal("--head").contains("could be --header, --header-only"));
    assert!(refusal("--bogus").contains("unknown option `--bogus`"));
}

#[test]
fn own_options_yield_to_perfs() {
    assert_eq!(parse("--tim 1,2").time.unwrap(), "1,2");
    assert!(parse("--timi").timings);
}

#[test]
fn switches_can_have_three_states() {
    assert_eq!(parse("").children, None);
    assert_eq!(parse("--no-children --children x").children, Some(true));
    assert_eq!(parse("--children --no-chi").children, Some(false));
    assert_eq!(parse("--no-bcache").no_bcache, Some(true));
    assert_eq!(parse("--bcache").no_bcache, Some(false));
    assert!(refusal("--children=false").contains("takes no value"));
}

#[test]
fn negation_forgets_what_came_before() {
    let line = "-fvv --time 1, -F a --no-force --no-verbose --no-time --no-fields";
    assert_eq!(parse(line), Flags::default());
    assert_eq!(parse("-vv --no-verbose -v").verbose, 1);
}

#[test]
fn the_last_value_wins_unless_all_are_kept() {
    let flags = parse("--time 1, --time=2, -f -f -F a -F -period -F=b --fields --");
    assert_eq!(flags.time.unwrap(), "2,");
    assert_eq!(flags.fields, ["a", "-period", "=b", "--"]);
    assert!(refusal("-F").contains("`--fields` needs a value"));
}

#[test]
fn letters_are_bundled() {
    let flags = parse("-vfvFip -x=1");
    assert_eq!((flags.verbose, flags.force), (2, true));
    assert_eq!(flags.fields, ["ip"]);
    assert_eq!(flags.letter_only.unwrap(), "=1");
}

#[test]
fn optional_values() {
    assert_eq!(parse("-g").call_graph.unwrap(), "graph");
    assert_eq!(parse("-g -f").call_graph.unwrap(), "graph");
    assert_eq!(parse("-g folded").call_graph.unwrap(), "folded");
    assert_eq!(parse("-fgnone").call_graph.unwrap(), "none");
    assert_eq!(parse("--itrace=be").itrace.unwrap(), "be");
    let flags = parse("--itrace be -- -f");
    assert_eq!(flags.itrace.unwrap(), "all");
    assert_eq!(flags.operands, ["be", "-f"]);
}

#[test]
fn help_shows_a_three_state_switch_without_a_value() {
    let help = refusal("--no-children -h");
    assert!(
        help.lines().any(|line| line.trim() == "--children"),
        "{help}"
    );
}

#[test]
fn options_end_where_a_program_starts() {
    let runner = |name| {
        let verbose = clap::Arg::new("v").short('v').action(ArgAction::SetTrue);
        let program = clap::Arg::new("program")
            .num_args(1..)
            .trailing_var_arg(true);
        clap::Command::new(name).args([verbose, program])
    };
    let read = |line: &str| {
        let mut command = runner("stat").subcommand(runner("record"));
        let words = line.split(' ').map(Into::into);
        let matches = super::parse(&mut command, words, str::to_owned).unwrap();
        let (name, matches) = matches.subcommand().unwrap_or(("stat", &matches));
        let program: Vec<String> = matches.get_many("program").unwrap().cloned().collect();
        format!("{name} {} {}", matches.get_flag("v"), program.join(" "))
    };
    assert_eq!(read("ls -v -- record"), "stat false ls -v -- record");
    assert_eq!(read("record -v ls --help"), "record true ls --help");
    assert_eq!(read("-v record ls"), "record true ls");
    assert_eq!(read("-v -- record -x"), "stat true record -x");
}
